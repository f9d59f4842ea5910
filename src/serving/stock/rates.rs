//! The riders who are expected at a station, both before and after the start of a forecast.

use std::sync::Arc;

use dockcast_domain::time::{Clock, DAY, Hour};
use dockcast_model::{feed::RiskSigns, stock::Period};
use jiff::{SignedDuration, Timestamp};

use crate::{
    error::Result,
    serving::{Forecaster, Measure, ServedForecast},
};

/// Just after the hour turns, most reports are from the hour before. For so short a time the new hour's rates do.
const BORROWED: SignedDuration = SignedDuration::from_mins(10);

pub struct Rates {
    ahead: Arc<ServedForecast>,
    /// The days that lead up to it, earliest first. Each is forecast from its UTC midnight, so that no station's
    /// rates depend on how old another's report is.
    earlier: Vec<Arc<ServedForecast>>,
}

impl Rates {
    /// From `since` to the end of `ahead`. `also` is a station to include although it may not be active.
    pub async fn load(
        forecaster: &Forecaster,
        ahead: Arc<ServedForecast>,
        since: Timestamp,
        also: Option<usize>,
    ) -> Result<Self> {
        let (clock, mut earlier) = (&forecaster.history.clock, Vec::new());
        if since + BORROWED < clock.start(ahead.from) && ahead.flows.arrivals.is_some() {
            for day in clock.hour_at(since).div_euclid(DAY)..=(ahead.from - 1).div_euclid(DAY) {
                earlier.push(forecaster.day(ahead.model.id, day * DAY, also).await?);
            }
        }
        Ok(Self { ahead, earlier })
    }

    pub fn has_arrivals(&self) -> bool {
        self.ahead.flows.arrivals.is_some()
    }

    /// The time from `from` to `to`, cut where the hours turn.
    pub fn between(
        &self,
        clock: &Clock,
        station: usize,
        from: Timestamp,
        to: Timestamp,
    ) -> impl Iterator<Item = Period> {
        let borrows = from + BORROWED >= clock.start(self.ahead.from);
        (clock.hour_at(from)..=clock.hour_at(to)).filter_map(move |hour| {
            let length = to.min(clock.start(hour + 1)).duration_since(from.max(clock.start(hour)));
            length.is_positive().then(|| {
                let [departures, arrivals] =
                    self.at(station, if borrows { hour.max(self.ahead.from) } else { hour });
                Period { hours: length.as_secs_f32() / 3600.0, departures, arrivals }
            })
        })
    }

    /// The demand for bikes and for docks.
    fn at(&self, station: usize, hour: Hour) -> [f32; 2] {
        let earlier = self.earlier.iter().rfind(|day| day.from <= hour && hour < self.ahead.from);
        let forecast = earlier.unwrap_or(&self.ahead);
        let ((departures, arrivals), cell) =
            (forecast.flows_of(Measure::Demand), [station, (hour - forecast.from) as usize]);
        [departures.mean[cell], arrivals.map_or(0.0, |flow| flow.mean[cell])]
    }

    /// What calibrates the risks. Absent until a whole hour of the feed has been seen.
    pub fn signs(&self) -> Option<&RiskSigns> {
        Some(&self.ahead.flows.demand.as_ref()?.signs)
    }
}
