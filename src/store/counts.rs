//! Counts by hour and source.

use dockcast_domain::time::{Hour, Span};
use sqlx::{FromRow, PgExecutor, PgPool, Postgres, QueryBuilder};

use super::{Change, columns::Integers};
use crate::error::Result;

/// In `arrivals`: the record gave none.
pub const NOT_GIVEN: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Source {
    Records,
    /// Records that were sent before their hour was complete. They give way to any other count, and are never learnt from.
    Provisional,
    Trips,
    /// Rows with a `trip_count`. They cannot be matched with single trips, so they are kept apart.
    Tallies,
    /// Those of the single trips that came back to their own station within a minute.
    FalseStarts,
}

#[derive(Clone, Debug, FromRow)]
pub struct HourRow {
    pub hour: Hour,
    pub source: Source,
    /// How many imports cover the hour's departures.
    pub covers_departures: i32,
    pub covers_arrivals: i32,
    /// Station keys, ascending; the next two run parallel to it.
    #[sqlx(try_from = "Integers")]
    pub stations: Vec<i32>,
    #[sqlx(try_from = "Integers")]
    pub departures: Vec<i32>,
    #[sqlx(try_from = "Integers")]
    pub arrivals: Vec<i32>,
}

impl HourRow {
    pub fn empty(hour: Hour, source: Source) -> Self {
        let (stations, departures, arrivals) = Default::default();
        Self { hour, source, covers_departures: 0, covers_arrivals: 0, stations, departures, arrivals }
    }

    /// Each station's key, with its departures and arrivals.
    pub fn cells(&self) -> impl Iterator<Item = (i32, [i32; 2])> {
        let counts = self.departures.iter().zip(&self.arrivals);
        self.stations.iter().zip(counts).map(|(&key, (&departures, &arrivals))| (key, [departures, arrivals]))
    }

    pub fn set_cells(&mut self, cells: impl Iterator<Item = (i32, [i32; 2])>) {
        (self.stations, (self.departures, self.arrivals)) = cells.map(|(key, [a, b])| (key, (a, b))).unzip();
    }
}

/// The rows of the first `hours` hours from the first stored one in `span`, in order.
pub async fn first_rows(pool: &PgPool, system_id: i32, span: Span, hours: Hour) -> Result<Vec<HourRow>> {
    let query = sqlx::query_as(
        "select * from counts where system_id = $1 and hour >= $2
         and hour < least($3, (select min(hour) from counts where system_id = $1 and hour >= $2) + $4)
         order by hour",
    );
    Ok(query.bind(system_id).bind(span.from).bind(span.to).bind(hours).fetch_all(pool).await?)
}

/// The rows of some hours, in order.
pub async fn rows_of(pool: &PgPool, system_id: i32, hours: &[Hour]) -> Result<Vec<HourRow>> {
    let query = sqlx::query_as("select * from counts where system_id = $1 and hour = any($2) order by hour");
    Ok(query.bind(system_id).bind(hours).fetch_all(pool).await?)
}

/// Removes and returns the rows of `hours` (ascending), with an empty row where there is none.
pub async fn take(change: &mut Change, source: Source, hours: &[Hour]) -> Result<Vec<HourRow>> {
    let (Some(&first), Some(&last)) = (hours.first(), hours.last()) else { return Ok(Vec::new()) };
    change.recounts(Span::new(first, last + 1)).await?;
    let query = sqlx::query_as(
        "delete from counts where system_id = $1 and source = $2 and hour = any($3) returning *",
    );
    let stored: Vec<HourRow> =
        query.bind(change.system.id).bind(source).bind(hours).fetch_all(change.db()).await?;
    let mut rows: Vec<_> = hours.iter().map(|&hour| HourRow::empty(hour, source)).collect();
    for row in stored {
        let index = hours.partition_point(|&hour| hour < row.hour);
        rows[index] = row;
    }
    Ok(rows)
}

/// Puts back rows that `take` gave, but for those that no longer say anything.
pub async fn put(change: &mut Change, mut rows: Vec<HourRow>) -> Result<()> {
    const ROWS_A_STATEMENT: usize = 48;
    rows.retain(|row| row.covers_departures > 0 || !row.stations.is_empty());
    let system_id = change.system.id;
    for rows in rows.chunks(ROWS_A_STATEMENT) {
        let mut query = QueryBuilder::<Postgres>::new(
            "insert into counts (system_id, hour, source, covers_departures, covers_arrivals, total_departures, stations, departures, arrivals, station_count) ",
        );
        query.push_values(rows, |mut values, row| {
            let total: i64 = row.departures.iter().copied().map(i64::from).sum();
            values.push_bind(system_id).push_bind(row.hour).push_bind(row.source);
            values.push_bind(row.covers_departures).push_bind(row.covers_arrivals).push_bind(total);
            values
                .push_bind(&row.stations)
                .push_bind(&row.departures)
                .push_bind(&row.arrivals)
                .push_bind(row.stations.len() as i32);
        });
        query.build().execute(change.db()).await?;
    }
    Ok(())
}

/// One hour's totals over all stations.
#[derive(Clone, Copy, FromRow)]
pub struct HourSummary {
    pub hour: Hour,
    /// Trips or records cover it.
    pub covered: bool,
    pub trips_cover: bool,
    /// Departures from trips, and the stations that trips touched.
    pub trips: i64,
    pub trip_stations: i32,
    /// Departures from records, and the stations that records name.
    pub recorded: i64,
    pub recorded_stations: i32,
}

/// Every stored hour from `from` on, in order, without reading its arrays.
pub async fn summaries(db: impl PgExecutor<'_>, system_id: i32, from: Hour) -> Result<Vec<HourSummary>> {
    let query = sqlx::query_as(
        "select hour, bool_or(covers_departures > 0) as covered,
                bool_or(covers_departures > 0 and source <> 'records') as trips_cover,
                coalesce(max(total_departures) filter (where source in ('trips', 'tallies')), 0) as trips,
                coalesce(max(station_count) filter (where source in ('trips', 'tallies')), 0) as trip_stations,
                coalesce(max(total_departures) filter (where source = 'records'), 0) as recorded,
                coalesce(max(station_count) filter (where source = 'records'), 0) as recorded_stations
         from counts where system_id = $1 and hour >= $2 group by hour order by hour",
    );
    Ok(query.bind(system_id).bind(from).fetch_all(db).await?)
}

/// Changes how many imports cover the departures and the arrivals of `span`.
pub async fn cover(
    change: &mut Change,
    source: Source,
    span: Span,
    [departures, arrivals]: [i32; 2],
) -> Result<()> {
    change.recounts(span).await?;
    let system_id = change.system.id;
    let query = sqlx::query(
        "insert into counts select $1, hour, $2, $5, $6, 0, '{}', '{}', '{}' from generate_series($3, $4 - 1) as hour
         on conflict (system_id, hour, source) do update
         set covers_departures = counts.covers_departures + $5, covers_arrivals = counts.covers_arrivals + $6",
    );
    let query =
        query.bind(system_id).bind(source).bind(span.from).bind(span.to).bind(departures).bind(arrivals);
    query.execute(change.db()).await?;
    let query = sqlx::query(
        "delete from counts
         where system_id = $1 and hour >= $2 and hour < $3 and covers_departures = 0 and stations = '{}'",
    );
    if departures < 0 {
        query.bind(system_id).bind(span.from).bind(span.to).execute(change.db()).await?;
    }
    Ok(())
}
