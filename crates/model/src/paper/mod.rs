//! Preset `paper`: random forests on small samples of log counts, one hour ahead.

mod features;
mod fit;
mod tracker;

pub use fit::fit;
use serde::{Deserialize, Serialize};
pub use tracker::PaperState;

use super::{ModelError, align::Mapping};
use crate::numerics::trees::Ensemble;

/// Each part has an entry for departures, and one for arrivals if there are any.
#[derive(Clone, Debug)]
pub struct PaperModel {
    pub anchor: AnchorPart,
    pub transport: Vec<Mapping>,
    pub predictor: Vec<Predictor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnchorPart {
    /// Stands in for a position that is not known.
    centre: [f32; 2],
    forests: Vec<Ensemble>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Predictor {
    forest: Ensemble,
    /// For the next hour, and for hours whose lags are the model's own forecasts.
    calibration: [Calibration; 2],
}

/// Makes a distribution of `expm1` of a mean log, which by itself is too low.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Calibration {
    scale: f32,
    dispersion: f32,
    shared_variance: f32,
}

impl Calibration {
    const NONE: Self = Self { scale: 1.0, dispersion: 2.0, shared_variance: 0.0 };
}

impl PaperModel {
    /// Must pass before a model that was read from outside is used.
    pub fn validate(&self) -> Result<(), ModelError> {
        let is_sound = |part: &Calibration| {
            [part.scale, part.dispersion, part.shared_variance]
                .iter()
                .all(|value| (0.0..=1e6).contains(value))
        };
        let flows = self.predictor.len();
        let sound = (1..=2).contains(&flows)
            && [self.anchor.forests.len(), self.transport.len()] == [flows; 2]
            && self.anchor.forests.iter().all(|forest| forest.is_valid(features::STABLE))
            && self.transport.iter().all(Mapping::is_valid)
            && self.predictor.iter().all(|part| {
                part.forest.is_valid(features::LAGS.len()) && part.calibration.iter().all(is_sound)
            });
        sound
            .then_some(())
            .ok_or_else(|| ModelError::Artifact("the parts' shapes do not fit together".into()))
    }
}

#[cfg(test)]
mod tests {
    use dockcast_domain::stations::Station;
    use ndarray::Array2;

    use crate::{numerics::random, *};

    /// Every station has 8 trips or none, by the toss of a coin.
    fn bursty(first_day: i32, days: usize) -> Panel {
        use rand::RngExt;
        let mut random = random::stream(first_day as u64, "bursts");
        let moment = |hour: i32| Covariates {
            hour,
            day: hour / 24,
            hour_of_day: (hour % 24) as u8,
            weekday: (hour / 24 % 7) as u8,
            holiday: false,
            event: false,
            temperature_c: f32::NAN,
            precipitation_mm: f32::NAN,
            next_precipitation_mm: f32::NAN,
        };
        let departures =
            Array2::from_shape_simple_fn((days * 24, 20), || if random.random_bool(0.5) { 8.0 } else { 0.0 });
        Panel {
            covariates: (first_day * 24..).take(days * 24).map(moment).collect(),
            departures,
            arrivals: None,
        }
    }

    #[test]
    fn a_served_mean_has_no_bias_from_the_logarithm_and_survives_storage() {
        let sites: Vec<_> =
            (0..20).map(|id| Station { ids: vec![id.to_string()], ..Station::default() }).collect();
        let dataset = Dataset { stations: sites, source: Some(bursty(0, 10)), target: bursty(364, 10) };
        let settings = Settings::new(Method::GenRotda, Preset::Paper, 0, &Tuning::default()).unwrap();
        let (model, report) = adapt(&dataset, &settings, &unwatched).unwrap();
        assert_eq!((report.rows.source, report.rows.labelled, report.rows.unlabelled), (1000, 500, 1000));

        let [fitted, stored] =
            [model.clone(), Model::from_artifacts(&model.to_artifacts()).unwrap()].map(|model| {
                let mut tracker = model.prior_state(&dataset.stations);
                tracker.replay(&dataset.target);
                // Single hours share the forests' noise across stations, so it takes many origins to see the mean.
                let week = bursty(374, 7);
                let next_hour = |origin| {
                    let forecast =
                        tracker.forecast(&week.covariates[origin..=origin], &[true; 20]).departures;
                    tracker.observe(&week, origin);
                    forecast.mean.mean().unwrap()
                };
                (0..week.covariates.len()).map(next_hour).collect::<ndarray::Array1<f32>>()
            });
        assert!((fitted.mean().unwrap() - 4.0).abs() < 0.5, "{:?}", fitted.mean());
        assert_eq!(fitted, stored);
    }
}
