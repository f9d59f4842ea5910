-- The district that a station list, or a feed's `region_id`, gives a station. Later imports win, and then the feed.
create table districts (
    system_id integer not null references systems on delete cascade,
    station_id text not null, -- as the list gave it; its name where it gave no id
    import_id bigint references imports on delete cascade,
    district text not null,
    unique nulls not distinct (system_id, station_id, import_id)
);
create index on districts (import_id);
