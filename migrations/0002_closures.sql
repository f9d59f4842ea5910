-- Lets implausible hours be found without reading the arrays.
alter table counts add station_count integer not null default 0;
update counts set station_count = cardinality(stations);

-- Closures that an operator declared, by a call or in a calendar.
create table closures (
    id bigint generated always as identity primary key,
    system_id integer not null references systems on delete cascade,
    from_hour integer not null,
    to_hour integer, -- null until further notice
    stations integer[], -- keys; null for the whole system
    reason text,
    import_id bigint references imports on delete cascade,
    created_by text not null,
    created_at timestamptz not null default now()
);
create index on closures (system_id);
create index on closures (import_id);

-- Times in which a feed said that a station gave out, or took in, no bikes.
create table feed_closures (
    system_id integer not null references systems on delete cascade,
    feed_id text not null,
    flow text not null check (flow in ('departures', 'arrivals')),
    from_hour integer not null,
    to_hour integer not null, -- the end of the last hour in which it was seen closed
    ongoing boolean not null,
    -- Where it began as one did the day before: the hour at which it should end, if it is only the closing time.
    usual_end integer,
    primary key (system_id, feed_id, flow, from_hour)
);
create index on feed_closures (system_id, to_hour);

-- Hours that an operator has confirmed as real, however implausible.
create table confirmations (
    id bigint generated always as identity primary key,
    system_id integer not null references systems on delete cascade,
    from_hour integer not null,
    to_hour integer not null,
    created_by text not null,
    created_at timestamptz not null default now()
);
create index on confirmations (system_id);

-- Records of an hour that was still running are provisional. False starts are those trips that went nowhere.
alter table counts drop constraint counts_source_check,
    add constraint counts_source_check check (source in ('records', 'provisional', 'trips', 'tallies', 'falsestarts'));
update counts set source = 'provisional' where source = 'records' and covers_departures = 0;
alter table systems add count_false_starts boolean not null default true;
