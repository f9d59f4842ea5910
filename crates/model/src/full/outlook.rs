//! Departures summed over a month, as far as a year ahead.

use ndarray::ArrayView2;

use super::{forecast::FullState, horizon::Horizon, state::SystemState};
use crate::{
    anchor::{
        calendar::{self, SLOTS},
        shares::state::Shares,
    },
    data::Covariates,
    numerics::distribution::NegativeBinomial,
};

/// The stations' shares are worked out once for this many hours, since they change with the season alone.
const HOURS_A_BLOCK: usize = 16 * 24;
/// The relative variance of a station that is known only by its neighbours.
const UNSEEN_VARIANCE: f64 = 0.8;
/// The relative variance that a station gains in the end by drifting from the others, and that a group of them does.
const STATION_DRIFT: f64 = 0.06;
const GROUP_DRIFT: f64 = 0.01;
/// The lead by which they gain half of that, in hours.
const DRIFT_HOURS: f32 = 1500.0;
/// The daily filter's variance runs high for whole months. With this share of it, 80% ranges hold about 80%.
const CALIBRATION: f64 = 0.8;
/// More relative variance than this says nothing more.
const MOST_VARIANCE: f64 = 1.0;

/// The departures from some stations over some weeks.
#[derive(Clone, Copy, Debug)]
pub struct PeriodForecast {
    /// Their sum.
    pub departures: NegativeBinomial,
    /// The expected departures that closures take away. They are not in `departures`.
    pub closed_departures: f64,
    /// An earlier year has counts from this time of year. Otherwise the season rests on the latitude.
    pub has_earlier_year: bool,
}

impl FullState {
    /// None without seasons, or before any day's counts. See [`crate::ModelState::period`].
    pub(crate) fn period(
        &self,
        hours: &[Covariates],
        stations: &[usize],
        closed: Option<ArrayView2<bool>>,
    ) -> Option<PeriodForecast> {
        let seasons = self.system.seasons.as_ref().filter(|seasons| seasons.can_forecast())?;
        let (first, middle) = (hours.first()?, &hours[hours.len() / 2]);
        let mut horizon = Horizon::new(&self.system);
        let (mut by_day, mut by_station) =
            (vec![0.0; (hours[hours.len() - 1].day - first.day + 1) as usize], vec![0.0; stations.len()]);
        let (mut closed_departures, mut of_system) = (0.0, 0.0);
        for (block, hours) in hours.chunks(HOURS_A_BLOCK).enumerate() {
            let mut slots: [Option<Weights>; SLOTS] = [const { None }; SLOTS];
            for (index, covariates) in hours.iter().enumerate() {
                let rate = horizon.step(0, covariates).mean;
                let weights = slots[calendar::slot(covariates)].get_or_insert_with(|| {
                    let Covariates { hour, day, .. } = hours[hours.len() / 2];
                    Weights::new(&self.system, &horizon, &Covariates { hour, day, ..*covariates }, stations)
                });
                let closed = closed.as_ref().map(|closed| closed.row(block * HOURS_A_BLOCK + index));
                for ((&station, weight), sum) in stations.iter().zip(&weights.chosen).zip(&mut by_station) {
                    if closed.is_some_and(|closed| closed[station]) {
                        closed_departures += rate * weight;
                    } else {
                        *sum += rate * weight;
                        by_day[(covariates.day - first.day) as usize] += rate * weight;
                    }
                }
                of_system += rate * weights.all;
            }
        }
        let mean = by_day.iter().sum::<f64>();
        let share = |trips: &f64| trips / mean.max(f64::MIN_POSITIVE);
        let shared = seasons.filter.variance_of_sum(first.day, &by_day.iter().map(share).collect::<Vec<_>>());
        let own = self.own_variance(
            middle,
            stations.iter().copied().zip(by_station.iter().map(share)),
            mean / of_system,
        );
        let dispersion = (CALIBRATION * shared + own).min(MOST_VARIANCE).recip() as f32;

        Some(PeriodForecast {
            departures: NegativeBinomial { mean: mean as f32, dispersion },
            closed_departures,
            has_earlier_year: seasons.has_earlier_year(middle.day),
        })
    }

    /// The relative variance that a sum has because stations drift apart. `shares` are each station's of the sum, and
    /// `of_system` is the sum's of all stations, in which their drifts cancel out.
    fn own_variance(
        &self,
        at: &Covariates,
        shares: impl Iterator<Item = (usize, f64)>,
        of_system: f64,
    ) -> f64 {
        let flow = &self.system.learnt.flows[0];
        let Shares { profiles, closures, .. } = &flow.shares;
        let lead = flow.lead(at);
        let drift = f64::from(lead / (lead + DRIFT_HOURS)) * (1.0 - of_system).max(0.0);
        let of_station = |(station, share): (usize, f64)| {
            let open = f64::from(closures.chance_open(station, lead)).max(0.01);
            let unseen = if profiles.has_history(station) { 0.0 } else { UNSEEN_VARIANCE };
            share * share * (STATION_DRIFT * drift + unseen + (1.0 - open) / open)
        };
        shares.map(of_station).sum::<f64>() + GROUP_DRIFT * drift
    }
}

/// The weights in one slot: of each chosen station, and of all that have history.
struct Weights {
    chosen: Vec<f64>,
    all: f64,
}

impl Weights {
    fn new(system: &SystemState, horizon: &Horizon, covariates: &Covariates, stations: &[usize]) -> Self {
        let flow = &system.learnt.flows[0];
        let Shares { profiles, closures, .. } = &flow.shares;
        let weights = profiles.weights(calendar::slot(covariates));
        let (factors, anywhere) = (horizon.station_factors(0, covariates, &weights), weights.typical());
        let weight = |&station: &usize| {
            let usual = match profiles.has_history(station) {
                true => weights.in_slot[station] * factors[station],
                false => weights.near(station, &system.neighbours).unwrap_or(anywhere).in_slot,
            };
            f64::from(usual * closures.chance_open(station, flow.lead(covariates)))
        };
        Self { chosen: stations.iter().map(weight).collect(), all: weights.level.iter().sum::<f32>().into() }
    }
}
