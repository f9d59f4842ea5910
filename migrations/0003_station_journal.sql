-- Stations are derived from a journal. An undo may change their order, but `key` stays, since counts name it.
alter table stations
    add ordinal integer, -- what `merged_into` and `yields_to` refer to
    add yields_to integer[] not null default '{}',
    -- The start and end of the latest dates of the lists that gave its name, position and capacity; 0 for none.
    add listed integer[] not null default '{}',
    -- The id of its station, for `station_hours`. A server fills in those that are null as it starts.
    add listed_as text;
update stations set ordinal = key;
alter table stations alter ordinal set not null;

-- What the next entry of a system's journal needs to know.
create table station_journals (
    system_id integer primary key references systems on delete cascade,
    next_number bigint not null,
    next_key integer not null,
    digests bytea not null -- of the stations that the entries since the last checkpoint describe
);
alter table station_journals alter digests set storage external;

-- In order: the stations that each import and feed document named, and the operator's merges and partings.
create table station_entries (
    system_id integer not null references systems on delete cascade,
    number bigint not null,
    kind text not null check (kind in ('import', 'feed', 'merge', 'part')),
    import_id bigint unique references imports on delete cascade,
    packed bytea,
    keys integer[], -- of a merge or parting; null once one of its stations is gone
    primary key (system_id, number)
);

-- The rows of `stations` as they were before an entry. Number 0 holds those from before there was a journal.
create table station_checkpoints (
    system_id integer not null references systems on delete cascade,
    number bigint not null,
    stations jsonb not null,
    primary key (system_id, number)
);

-- For queries by hand: the same rows as `GET /v1/systems/{system}/records`.
create or replace view station_hours as
select system, station_id, hour,
       case when recorded is not null or is_provisional then 'records' else 'trips' end as source,
       recorded is not null or trips_cover as covered,
       coalesce(recorded, trips, provisional)::integer as departures,
       case when is_provisional then provisional_arrivals
            else coalesce(recorded_arrivals, trip_arrivals) end::integer as arrivals
from (
    select systems.slug as system, coalesce(stations.listed_as, stations.id) as station_id,
           -- In zones such as India's, local hours start part of the way through the UTC hour.
           to_timestamp(counts.hour * 3600::bigint
               + (60 - extract(minute from timestamptz '2025-01-01Z' at time zone systems.timezone)) % 60 * 60) as hour,
           bool_or(covers.trips or covers.tallies) as trips_cover,
           bool_and(counts.source = 'provisional') as is_provisional,
           sum(cell.departures) filter (where counts.source = 'records') as recorded,
           sum(nullif(cell.arrivals, -1)) filter (where counts.source = 'records') as recorded_arrivals,
           sum(cell.departures) filter (where counts.source in ('trips', 'tallies')) as trips,
           sum(cell.arrivals) filter (where counts.source in ('trips', 'tallies')) as trip_arrivals,
           sum(cell.departures) filter (where counts.source = 'provisional') as provisional,
           sum(nullif(cell.arrivals, -1)) filter (where counts.source = 'provisional') as provisional_arrivals
    from counts
    join systems on systems.id = counts.system_id
    cross join lateral (
        select count(*) filter (where other.source = 'trips') > 0 as trips,
               count(*) filter (where other.source = 'tallies') > 0 as tallies
        from counts as other
        where (other.system_id, other.hour) = (counts.system_id, counts.hour) and other.covers_departures > 0
    ) as covers
    cross join unnest(counts.stations, counts.departures, counts.arrivals) as cell (key, departures, arrivals)
    join stations on (stations.system_id, stations.key) = (counts.system_id, cell.key)
    where counts.source in ('records', 'trips')
       or (counts.source = 'tallies' and not (covers.trips and covers.tallies))
       or (counts.source = 'provisional' and not (covers.trips or covers.tallies))
    group by 1, 2, 3
) as sums;
