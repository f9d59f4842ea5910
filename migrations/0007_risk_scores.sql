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
