//! Steps through the hours of a forecast, with the weather and the seasons of each.

use super::state::SystemState;
use crate::{
    anchor::{
        season::{
            state::{DayAhead, Seasons},
            stations::Ahead,
        },
        shares::weights::StationWeights,
        total::{
            filter::{Rate, UsualWeek},
            weather::WeatherState,
        },
    },
    data::Covariates,
};

/// A system's state as the hours after its last count go by.
pub struct Horizon<'a> {
    system: &'a SystemState,
    weather: WeatherState,
    seasons: Option<Seasons>,
    week: Option<UsualWeek>,
    day: Option<DayAhead>,
}

impl<'a> Horizon<'a> {
    pub fn new(system: &'a SystemState) -> Self {
        let (weather, seasons) = (system.learnt.weather.clone(), system.seasons.clone());
        Self { system, weather, seasons, week: None, day: None }
    }

    /// Moves on to an hour, and forecasts a flow's rate in it.
    pub fn step(&mut self, flow: usize, covariates: &Covariates) -> Rate {
        let weather = self.weather.step(covariates);
        let rate = self.system.rate(flow, covariates, &weather);
        let Some(seasons) = &mut self.seasons else { return rate };
        seasons.feel(covariates, &self.weather);
        let departures = &self.system.learnt.flows[0];
        let lead = departures.lead(covariates);
        if lead <= 1.0 {
            return rate;
        }
        if self.day.is_none_or(|day| day.day != covariates.day) {
            let week =
                *self.week.get_or_insert_with(|| departures.total.usual_week(&weather.without_season()));
            // The lead is that of noon, so that an hour's forecast does not depend on which others are asked for.
            let noon = (lead + 12.0 - f32::from(covariates.hour_of_day)).max(1.0);
            self.day = seasons.day_ahead(covariates, week, noon);
        }
        let Some(day) = &self.day else { return rate };
        let seasonal = self.system.learnt.flows[flow].total.season_warmth(&weather)
            + seasons.normal_factor(covariates, &weather).ln();
        let (factor, log_variance) = seasons.adjust(day, covariates, &rate, seasonal, lead);
        Rate { mean: rate.mean * factor, anchor: rate.anchor * factor, log_variance, ..rate }
    }

    /// What the seasons do to each station's weight in an hour. The weights' sum stays as it is.
    pub fn station_factors(
        &self,
        flow: usize,
        covariates: &Covariates,
        weights: &StationWeights,
    ) -> Vec<f32> {
        let lead = self.system.learnt.flows[flow].lead(covariates) - 1.0;
        let Some(Seasons { normals, .. }) = self.seasons.as_ref().filter(|_| lead > 0.0) else {
            return vec![1.0; weights.level.len()];
        };
        let ahead = Ahead { nodes: normals.nodes, covariates, lead: f64::from(lead) / 24.0 };
        weights.keeping_sum(0..weights.level.len(), normals.stations[flow].factors(weights, &ahead))
    }
}
