//! Which stations will run empty or full.

mod rates;
mod station;
mod warnings;

use std::sync::Arc;

use dockcast_domain::time::{Span, WEEK};
use dockcast_model::stock::{self, Assessment, Period, Report, StockLevel};
use jiff::{SignedDuration, Timestamp};
use rates::Rates;
pub use station::{StationState, StockStatus};

use super::{ForecastQuery, Forecaster, basis::Basis};
use crate::{error::Result, history::History, store, store::stock::PastReport};

pub struct StockQuery {
    /// `None` is the champion.
    pub model: Option<i64>,
    /// `None` is this minute or, for an archive, the end of its counts.
    pub from: Option<Timestamp>,
    pub hours: usize,
    /// One station, active or not, in place of all that are active.
    pub station: Option<usize>,
}

/// The stations' last reports at or before `from`, and the riders who are expected from those reports on.
pub struct Outlook {
    pub history: Arc<History>,
    pub from: Timestamp,
    pub basis: Basis,
    pub stations: Vec<StationState>,
    hours: usize,
    rates: Rates,
}

impl Outlook {
    pub async fn load(forecaster: &Forecaster, query: StockQuery) -> Result<Self> {
        let history = forecaster.history.clone();
        let (clock, system_id, now) = (&history.clock, history.system.id, Timestamp::now());
        let named = query.from.or_else(|| history.archive_end().map(|end| clock.start(end)));
        let ids = query.station.map(|station| &history.stations[station].ids[..]);
        let found = store::stock::as_of(&history.pool, system_id, ids, clock, named.unwrap_or(now)).await?;
        // This minute starts no earlier than a poll that was made in it, or the poll would lie ahead.
        let minute = now.as_second() - now.as_second().rem_euclid(60);
        let polls = found.iter().map(|report| report.listed_at.0.as_second());
        let second = named.map_or_else(|| polls.fold(minute, i64::max), Timestamp::as_second);
        let from = Timestamp::from_second(second).unwrap_or(now);

        let first_hour = clock.hour_at(from);
        let hours = query.hours + usize::from(from > clock.start(first_hour));
        let starts_at_archive_end = query.from.is_none() && named.is_some();
        let ahead =
            ForecastQuery { model: query.model, from: first_hour, hours, also: None, starts_at_archive_end };
        let (forecast, chosen) = match query.station {
            Some(station) => (forecaster.forecast_with(ahead, station).await?.0, vec![station]),
            None => {
                let forecast = forecaster.forecast(ahead).await?;
                let active = forecast.active_stations();
                (forecast, active)
            }
        };

        let index_of = |id: &str| history.stations.index_of_id(id);
        let mut reports = vec![None; history.stations.len()];
        for report in found {
            if let Some(station) = index_of(&report.feed_id) {
                reports[station] = Some(report);
            }
        }

        let state = |index: usize| {
            let is_closed = (0..hours).all(|hour| forecast.is_closed(index, hour));
            let listed = history.stations[index].capacity;
            StationState::new(
                index,
                reports[index].take(),
                listed,
                history.stations.dockless[index],
                is_closed,
                from,
            )
        };
        let stations: Vec<_> = chosen.into_iter().map(state).collect();

        let basis = warnings::basis(&history, &forecast, from, &stations);
        let oldest = stations.iter().filter_map(|station| Some(station.start()?.reported_at)).min();
        let rates = Rates::load(forecaster, forecast, oldest.unwrap_or(from), query.station).await?;
        Ok(Self { history, from, basis, stations, hours: query.hours, rates })
    }

    /// False for a system with departures only.
    pub fn has_arrivals(&self) -> bool {
        self.rates.has_arrivals()
    }

    /// Absent without a known room, without a forecast of arrivals, and for a station that is closed.
    pub fn assess(&self, station: &StationState) -> Option<Assessment> {
        let room = station.room.filter(|_| self.has_arrivals() && station.status != StockStatus::Closed)?;
        let ahead = self.periods(station, self.from, self.after(self.hours));
        let mut assessment = stock::assess(room, self.report(station).as_ref(), &ahead);
        if let Some((signs, risk)) = self.rates.signs().zip(assessment.risk.as_mut()) {
            signs.calibrate(station.index, &ahead, risk);
        }
        if !station.is_returning() {
            assessment.risk = assessment.risk.map(stock::Risk::never_full);
        }
        Some(assessment)
    }

    /// The stock at `from`, and after each hour. It is empty for a station that has no risk.
    pub fn project(&self, station: &StationState) -> Vec<(Timestamp, StockLevel)> {
        let Some((room, report)) = station.room.zip(self.report(station)) else { return Vec::new() };
        let step = |hour| self.periods(station, self.after(hour), self.after(hour + 1));
        let steps: Vec<_> = (0..self.hours).map(step).collect();
        (0..=self.hours).map(|hours| self.after(hours)).zip(stock::project(room, &report, &steps)).collect()
    }

    /// Each hour's last report in the week up to `from`, without those in which the station was not reporting.
    pub async fn past(&self, station: &StationState) -> Result<Vec<PastReport>> {
        let History { pool, system, clock, stations, .. } = &*self.history;
        let week = Span::new(clock.hour_at(self.from) - WEEK, clock.hour_at(self.from) + 1);
        let mut past = store::stock::history(pool, system, &stations[station.index].ids, week).await?;
        past.retain(|past| past.reported_at.0 <= self.from && !station.is_silence(past.bikes, past.docks));
        Ok(past)
    }

    /// For people: why a station has no risk. `None` if it has one.
    pub fn why_no_risk(&self, station: &StationState) -> Option<String> {
        let no_arrivals = || (!self.has_arrivals()).then(|| "The system counts departures only.".into());
        station.why_no_start().or_else(no_arrivals)
    }

    fn after(&self, hours: usize) -> Timestamp {
        self.from + SignedDuration::from_hours(hours as i64)
    }

    fn report(&self, station: &StationState) -> Option<Report> {
        let start = station.start().filter(|_| self.has_arrivals())?;
        Some(Report {
            bikes: start.bikes,
            unchanged: self.periods(station, start.reported_at, start.listed_at),
            unseen: self.periods(station, start.listed_at, self.from),
        })
    }

    fn periods(&self, station: &StationState, from: Timestamp, to: Timestamp) -> Vec<Period> {
        let periods = self.rates.between(&self.history.clock, station.index, from, to);
        let arrivals = |period: Period| if station.is_returning() { period.arrivals } else { 0.0 };
        periods.map(|period| Period { arrivals: arrivals(period), ..period }).collect()
    }
}
