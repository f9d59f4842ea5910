//! A fitted model of preset `paper`.

use super::features;
use crate::{ModelError, numerics::trees::Ensemble, transport::Mapping};

/// A fitted model of preset `paper`. Each part has an entry for departures, and one for arrivals if there are
/// any.
#[derive(Clone, Debug)]
pub struct PaperModel {
    pub(crate) anchor: AnchorPart,
    pub(crate) transport: Vec<Mapping>,
    pub(crate) predictor: Vec<Predictor>,
}

/// Stage 1: `log(1 + trips)` from the stable features.
#[derive(Clone, Debug)]
pub(crate) struct AnchorPart {
    /// The stations' mean latitude and longitude, which stand in for a position that is not known.
    pub centre: [f32; 2],
    pub forests: Vec<Ensemble>,
}

/// Stage 4: the anchor's residual from the lags.
#[derive(Clone, Debug)]
pub(crate) struct Predictor {
    pub forest: Ensemble,
    /// For the next hour, and for later hours. The first one's `scale` serves every lead.
    pub calibration: [Calibration; 2],
}

/// Turns the plain forecast, `expm1` of a mean log, into a negative binomial.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calibration {
    /// Actual over plainly forecast trips. It is above 1 as a rule, by Jensen's inequality.
    pub scale: f32,
    /// As in [`crate::NegativeBinomial`].
    pub dispersion: f32,
    /// As in [`crate::FlowForecast`].
    pub shared_variance: f32,
}

impl Calibration {
    pub const NONE: Self = Self { scale: 1.0, dispersion: 2.0, shared_variance: 0.0 };
}

impl PaperModel {
    /// Checks shapes and ranges. It must pass before a model that was read from outside is used.
    pub(crate) fn validate(&self) -> Result<(), ModelError> {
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
