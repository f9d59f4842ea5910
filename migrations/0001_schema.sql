-- An `hour` column numbers a local hour by the UTC hour since 1970 in which it starts.

create table systems (
    id integer generated always as identity primary key,
    slug text not null unique,
    name text not null,
    timezone text not null,
    us_holidays boolean not null,
    schedule text not null,
    champion_id bigint,
    -- Rises with every change that a forecast could depend on. Writers lock this row.
    revision bigint not null default 0
);

-- Tells a server how much of its running state a revision has outdated.
create table changes (
    system_id integer not null references systems on delete cascade,
    revision bigint not null,
    from_hour integer,
    at timestamptz not null default now(),
    primary key (system_id, revision)
);

-- One row for each id at each place. Counts name `key`, so a merge only links rows.
create table stations (
    system_id integer not null references systems on delete cascade,
    key integer not null,
    id text not null,
    has_id boolean not null,
    name text,
    lat double precision,
    lon double precision,
    capacity integer,
    seen_from integer,
    seen_to integer,
    departed_from integer,
    departed_to integer,
    merged_into integer,
    merge_reason text,
    kept_apart boolean not null,
    primary key (system_id, key)
) with (fillfactor = 45); -- every row is updated each hour

create table imports (
    id bigint generated always as identity primary key,
    system_id integer not null references systems on delete cascade,
    kind text not null,
    label text,
    summary jsonb not null default 'null',
    created_by text not null,
    created_at timestamptz not null default now(),
    undone_at timestamptz
);
create index on imports (system_id, id);

-- What each import said, packed by UTC day: enough to count a trip once, and to undo.
create table import_days (
    system_id integer not null references systems on delete cascade,
    source text not null,
    day integer not null,
    import_id bigint not null references imports on delete cascade,
    packed bytea not null,
    primary key (system_id, source, day, import_id)
);
create index on import_days (import_id);
alter table import_days alter packed set storage external; -- fingerprints do not compress

-- One row for each hour and source, with parallel arrays in the order of the stations' keys.
create table counts (
    system_id integer not null references systems on delete cascade,
    hour integer not null,
    source text not null check (source in ('records', 'trips', 'tallies')),
    -- How many imports cover the hour. At zero its counts are kept, but not modelled.
    covers_departures integer not null,
    covers_arrivals integer not null,
    total_departures bigint not null,
    stations integer[] not null,
    departures integer[] not null,
    arrivals integer[] not null, -- -1 where a record gave none
    primary key (system_id, hour, source)
);
alter table counts
    alter stations set storage external,
    alter departures set storage external,
    alter arrivals set storage external;

-- For queries by hand: the counts as stored, before merges and before records win over trips.
create view station_hours as
select systems.slug as system, stations.id as station_id,
       -- In zones such as India's, local hours start part of the way through the UTC hour.
       to_timestamp(counts.hour * 3600::bigint
           + (60 - extract(minute from timestamptz '2025-01-01Z' at time zone systems.timezone)) % 60 * 60) as hour,
       counts.source, counts.covers_departures > 0 as covered,
       cell.departures, nullif(cell.arrivals, -1) as arrivals
from counts
cross join unnest(counts.stations, counts.departures, counts.arrivals) as cell (key, departures, arrivals)
join systems on systems.id = counts.system_id
join stations on (stations.system_id, stations.key) = (counts.system_id, cell.key);

-- Later imports win. Polled hours have no import, and yield to uploaded ones.
create table weather (
    system_id integer not null references systems on delete cascade,
    hour integer not null,
    import_id bigint references imports on delete cascade,
    temperature_c real,
    precipitation_mm real,
    unique nulls not distinct (system_id, hour, import_id)
);
create index on weather (import_id);

create table calendar_days (
    system_id integer not null references systems on delete cascade,
    date date not null,
    import_id bigint not null references imports on delete cascade,
    kind text not null,
    name text not null,
    primary key (system_id, date, import_id)
);
create index on calendar_days (import_id);

-- Under the feed's own ids, so that status may arrive before the stations are known.
create table stock (
    system_id integer not null references systems on delete cascade,
    feed_id text not null,
    reported_at timestamptz not null,
    bikes integer not null,
    docks integer,
    installed boolean not null,
    renting boolean not null,
    accepting boolean not null,
    primary key (system_id, feed_id)
) with (fillfactor = 45);

create table stock_history (
    system_id integer not null references systems on delete cascade,
    feed_id text not null,
    hour integer not null,
    reported_at timestamptz not null,
    bikes integer not null,
    docks integer,
    stored_at timestamptz not null default now(),
    primary key (system_id, feed_id, hour)
);

create table models (
    id bigint generated always as identity primary key,
    system_id integer not null references systems on delete cascade,
    recipe jsonb not null,
    report jsonb not null,
    created_by text not null,
    created_at timestamptz not null default now()
);
create index on models (system_id, id);
alter table systems add foreign key (champion_id) references models deferrable initially deferred;

create table artifacts (
    model_id bigint not null references models on delete cascade,
    part text not null check (part in ('anchor', 'generator-transport', 'predictor')),
    format_version integer not null,
    sha256 text not null,
    bytes bytea not null,
    primary key (model_id, part)
);

create function refuse_update() returns trigger language plpgsql
as $$ begin raise exception '% are immutable', tg_table_name; end $$;
create trigger immutable before update on artifacts for each row execute function refuse_update();

-- Model ids are not references here: the history outlives deleted models.
create table promotions (
    id bigint generated always as identity primary key,
    system_id integer not null references systems on delete cascade,
    model_id bigint not null,
    previous_id bigint,
    reason text not null,
    rolled_back boolean not null default false,
    created_by text not null,
    created_at timestamptz not null default now()
);
create index on promotions (system_id, id);

create table issued_forecasts (
    system_id integer not null references systems on delete cascade,
    from_hour integer not null,
    to_hour integer not null,
    model_id bigint not null,
    replayed boolean not null,
    packed bytea not null,
    scores jsonb, -- cleared when the day's counts change
    created_at timestamptz not null default now(),
    primary key (system_id, from_hour)
);
alter table issued_forecasts alter packed set storage external;

create table jobs (
    id bigint generated always as identity primary key,
    system_id integer not null references systems on delete cascade,
    kind text not null,
    request jsonb not null,
    plan jsonb not null,
    idempotency_key text,
    state text not null default 'queued'
        check (state in ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    stage text,
    progress real not null default 0,
    -- Every write by a worker names the attempt that it claimed.
    attempt integer not null default 0,
    crashes integer not null default 0,
    lease_until timestamptz,
    result jsonb,
    error text,
    created_by text not null,
    created_at timestamptz not null default now(),
    started_at timestamptz,
    finished_at timestamptz,
    unique (system_id, idempotency_key)
);
create index on jobs (id) where state in ('queued', 'running');
create index on jobs (system_id, id);
-- Each adaptation must meet the champion that the one before it left.
create unique index one_running_adaptation on jobs (system_id) where state = 'running' and kind = 'adaptation';

create table keys (
    id bigint generated always as identity primary key,
    name text not null,
    role text not null check (role in ('reader', 'operator')),
    system text,
    sha256 bytea not null unique,
    created_at timestamptz not null default now(),
    revoked_at timestamptz
);

create table audit (
    id bigint generated always as identity primary key,
    system text,
    actor text not null,
    action text not null,
    at timestamptz not null default now()
);
create index on audit (system, id);
