alter table stock
    alter reported_at drop not null, -- null if the station never reported
    alter bikes drop not null, -- null if the feed gave no number that can be true
    -- The feed's own time when it last showed this report. Null where that was not kept.
    add listed_at timestamptz,
    -- Whether `reported_at` is the station's own word, and known to lie at or before the feed's time.
    add own_time boolean not null default false,
    -- What its reports have shown of its docks. Null while they have shown neither a bike nor a dock.
    add docks_seen text check (docks_seen in ('free', 'none-free', 'uncounted'));

alter table stock_history
    add installed boolean not null default true,
    add renting boolean not null default true,
    add accepting boolean not null default true;

-- Schema 1 took any report's time on trust. An hour's row is stored with its first report, so no true report
-- in it is more than an hour later. The others move back by whole hours, to before they were stored.
update stock set reported_at = least(stock.reported_at, past.stored_at)
from stock_history as past
where (past.system_id, past.feed_id, past.reported_at) = (stock.system_id, stock.feed_id, stock.reported_at)
    and past.reported_at > least(now(), past.stored_at + interval '1 hour');
update stock set reported_at = now() where reported_at > now();

with early as (
    delete from stock_history where reported_at > least(now(), stored_at + interval '1 hour')
    returning *, ceil(extract(epoch from reported_at - stored_at) / 3600)::int as hours_ahead
)
insert into stock_history (system_id, feed_id, hour, reported_at, bikes, docks, stored_at)
select system_id, feed_id, hour - hours_ahead, reported_at - hours_ahead * interval '1 hour', bikes, docks, stored_at
from early order by stored_at desc
on conflict do nothing;

update stock set docks_seen = case
    when docks is null then 'uncounted'
    when docks > 0 or exists (
        select from stock_history as past
        where (past.system_id, past.feed_id) = (stock.system_id, stock.feed_id) and past.docks > 0
    ) then 'free'
    when bikes > 0 then 'none-free'
end;

-- Whether a station is virtual, or has valet service. A feed's word has no import, and wins; then later imports do.
create table dockless_stations (
    system_id integer not null references systems on delete cascade,
    feed_id text not null,
    import_id bigint references imports on delete cascade,
    dockless boolean not null,
    unique nulls not distinct (system_id, feed_id, import_id)
);
create index on dockless_stations (import_id);
