-- Stock is kept under the feed's own ids, so that it may arrive before the stations are known. Keys count from 0.
create table stock_ids (
    system_id integer not null references systems on delete cascade,
    key integer not null,
    feed_id text not null,
    primary key (system_id, key),
    unique (system_id, feed_id)
);

-- One live poll, or an hour of an import's polls. `src/store/stock/packed.rs` has the format. The rows of one hour and
-- one import (or none) are read in the order of their ids, since each holds the differences from the one before.
create table stock_polls (
    id bigint generated always as identity,
    system_id integer not null references systems on delete cascade,
    utc_hour integer not null, -- its polls lie after this hour's start, and at or before its end
    import_id bigint references imports on delete cascade,
    first_second bigint not null, -- Unix time
    last_second bigint not null,
    stored_at timestamptz not null default now(),
    packed bytea not null,
    primary key (system_id, utc_hour, id)
) with (toast_tuple_target = 8160); -- a large city's poll stays in its row
create index on stock_polls (import_id) where import_id is not null;

-- What follows from the polls, for each hour that has one, except the last. If a system has no rows here, a server
-- works them out as it starts, so a migration that changes their format only has to delete them.
create table stock_hours (
    system_id integer not null references systems on delete cascade,
    hour integer not null,
    latest bytea not null, -- every station's last report, as of the hour's end
    reports bytea not null, -- of the reports that its polls brought, each station's last of each hour
    digest bytea not null,
    primary key (system_id, hour)
);
alter table stock_hours -- they are deflated already
    alter latest set storage external,
    alter reports set storage external,
    alter digest set storage external;

insert into stock_ids
select system_id, row_number() over (partition by system_id order by feed_id) - 1, feed_id
from (select system_id, feed_id from stock union select system_id, feed_id from stock_history) as ids;

-- A number as postcard writes it: seven bits a byte, lowest first.
create function stock_varint(number bigint) returns bytea language plpgsql immutable as $$
declare
    bytes bytea := '';
begin
    while number > 127 loop
        bytes := bytes || set_byte('\x00', 0, (number & 127 | 128)::int);
        number := number >> 7;
    end loop;
    return bytes || set_byte('\x00', 0, number::int);
end $$;

-- An hour's last reports become a poll at the time of the newest. A station's present report becomes part of a poll
-- at the time when it was last listed. Those come last, so that they win.
with reports as (
    select system_id, feed_id, false as is_present, past.reported_at, past.bikes, past.docks,
           past.installed, past.renting, past.accepting, false as own_time, docks_seen, stored_at,
           max(past.reported_at) over (partition by system_id, hour) as polled_at
    from stock_history as past left join stock using (system_id, feed_id)
    union all
    select system_id, feed_id, true, reported_at, bikes, docks, installed, renting, accepting, own_time, docks_seen,
           now(), greatest(listed_at, reported_at)
    from stock
), timed as (
    select *, greatest(floor(extract(epoch from polled_at)), 1)::bigint as second,
           greatest(floor(extract(epoch from reported_at)), 1)::bigint as reported
    from reports join stock_ids using (system_id, feed_id)
), entries as (
    select system_id, second, is_present, key, stored_at,
           stock_varint(key - lag(key, 1, 0) over (partition by system_id, second, is_present order by key)) as step,
           stock_varint(1 + 2 * installed::int + 4 * renting::int + 8 * accepting::int + 16 * own_time::int
                   + 64 * (reported_at is null)::int)
               || stock_varint(coalesce(bikes + 1, 0))
               || stock_varint(coalesce(docks + 2, case when docks_seen = 'free' then 1 else 0 end)) as stock,
           stock_varint(second - reported) as age
    from timed
)
insert into stock_polls (system_id, utc_hour, first_second, last_second, stored_at, packed)
select system_id, (second - 1) / 3600, second, second, max(stored_at),
       '\x01'::bytea || stock_varint(second) || '\x01'::bytea
           || stock_varint(count(*)) || string_agg(step || stock, ''::bytea order by key)
           || stock_varint(count(*)) || string_agg(step || age, ''::bytea order by key)
from entries group by system_id, second, is_present order by is_present, system_id, second;

drop function stock_varint;
drop table stock, stock_history;

-- How the chances of running empty or full that a model gave at `from_hour` came true by `to_hour`.
create table risk_scores (
    system_id integer not null references systems on delete cascade,
    from_hour integer not null,
    to_hour integer not null,
    model_id bigint not null,
    sums jsonb not null,
    created_at timestamptz not null default now(),
    primary key (system_id, from_hour)
);
