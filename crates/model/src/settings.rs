//! The methods, the presets, and their validated settings.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize, de::IntoDeserializer};
use utoipa::ToSchema;

use crate::ModelError;

/// How the earlier year is put to use. All nine are settings of one pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The anchor, with no residual.
    AnchorOnly,
    /// The residual is fitted on the source alone.
    SourceOnly,
    /// The residual is fitted on the target alone.
    TargetOnly,
    /// The residual is fitted on both, as they are.
    FineTune,
    /// The source is moved by a generator that has only its MMD and identity terms.
    Mmd,
    /// The source is moved by optimal transport.
    SinkhornOtda,
    /// The source is moved by trimmed transport.
    Rotda,
    /// The source is moved by the generator, then by transport.
    GenOtda,
    /// The source is moved by the generator, then by trimmed transport.
    #[default]
    GenRotda,
}

impl Method {
    /// Every method, from the plainest to the fullest.
    pub const ALL: [Method; 9] = [
        Self::AnchorOnly,
        Self::SourceOnly,
        Self::TargetOnly,
        Self::FineTune,
        Self::Mmd,
        Self::SinkhornOtda,
        Self::Rotda,
        Self::GenOtda,
        Self::GenRotda,
    ];

    /// Whether the predictor is fitted on the source's rows.
    pub fn fits_on_source(self) -> bool {
        !matches!(self, Self::AnchorOnly | Self::TargetOnly)
    }

    /// Whether the predictor is fitted on the labelled target rows.
    pub fn fits_on_target(self) -> bool {
        !matches!(self, Self::AnchorOnly | Self::SourceOnly)
    }

    /// Whether the generator moves the source's rows.
    pub fn generates(self) -> bool {
        matches!(self, Self::Mmd | Self::GenOtda | Self::GenRotda)
    }

    /// Whether optimal transport moves the source's rows.
    pub fn transports(self) -> bool {
        matches!(self, Self::SinkhornOtda | Self::GenOtda) || self.trims()
    }

    /// Whether the transport plan is trimmed.
    pub fn trims(self) -> bool {
        matches!(self, Self::Rotda | Self::GenRotda)
    }

    /// What is left of the method where there is no earlier year.
    pub fn without_source(self) -> Method {
        if self == Self::AnchorOnly { self } else { Self::TargetOnly }
    }
}

/// The learners, features and sizes that fill the method's four stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Built for counts, for all the data and for every horizon.
    #[default]
    Full,
    /// The paper's form: random forests on small samples of log counts.
    Paper,
}

/// Spells an enum in text as it is spelled in JSON.
macro_rules! spelled_as_in_json {
    ($name:ty) => {
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }

        impl FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::deserialize(text.into_deserializer())
            }
        }
    };
}

spelled_as_in_json!(Method);
spelled_as_in_json!(Preset);

/// Changes to a preset's defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    /// The share of the transport plan's mass that trimming keeps. Default 0.8.
    #[schema(minimum = 0.05, maximum = 1)]
    pub kept_mass: Option<f32>,
    /// Sinkhorn's entropic regularisation, as a share of the median cost. Default 0.05.
    #[schema(minimum = 0.005, maximum = 10)]
    pub regularisation: Option<f32>,
    /// The weight of the generator's distance to the target. Default 1.
    #[schema(minimum = 0, maximum = 100)]
    pub mmd_weight: Option<f32>,
    /// The weight of the generator's penalty for moving a row. Default 0.1.
    #[schema(minimum = 0, maximum = 100)]
    pub identity_weight: Option<f32>,
    /// The weight of the generator's label preservation. Default 0.1.
    #[schema(minimum = 0, maximum = 100)]
    pub label_weight: Option<f32>,
    /// The weight of the generator's supervision on the labelled target. Default 0.1.
    #[schema(minimum = 0, maximum = 100)]
    pub supervision_weight: Option<f32>,
    /// How many source rows a labelled target row counts for in the predictor.
    #[schema(minimum = 0.01, maximum = 100)]
    pub target_weight: Option<f32>,
    /// The most source rows to sample.
    #[schema(minimum = 50, maximum = 1_000_000)]
    pub source_rows: Option<usize>,
    /// The most labelled target rows to sample.
    #[schema(minimum = 50, maximum = 1_000_000)]
    pub labelled_rows: Option<usize>,
    /// The most unlabelled target rows to sample.
    #[schema(minimum = 0, maximum = 1_000_000)]
    pub unlabelled_rows: Option<usize>,
}

/// All that decides a fit, besides its data. `Tuning` gives the figures' defaults and ranges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ModelSettings)]
pub struct Settings {
    /// How the earlier year is put to use.
    pub method: Method,
    /// The learners, features and sizes.
    pub preset: Preset,
    /// Decides every random draw.
    pub seed: u64,
    /// The share of the unlabelled target rows that is corrupted on purpose, in experiments.
    pub abnormal: f32,
    /// The share of the transport plan's mass that trimming keeps.
    pub kept_mass: f32,
    /// Sinkhorn's entropic regularisation, as a share of the median cost.
    pub regularisation: f32,
    /// The weight of the generator's distance to the target.
    pub mmd_weight: f32,
    /// The weight of the generator's penalty for moving a row.
    pub identity_weight: f32,
    /// The weight of the generator's label preservation.
    pub label_weight: f32,
    /// The weight of the generator's supervision on the labelled target.
    pub supervision_weight: f32,
    /// How many source rows a labelled target row counts for in the predictor.
    pub target_weight: f32,
    /// The most source rows to sample.
    pub source_rows: usize,
    /// The most labelled target rows to sample.
    pub labelled_rows: usize,
    /// The most unlabelled target rows to sample.
    pub unlabelled_rows: usize,
}

impl Settings {
    /// The preset's defaults, changed by `tuning`. A figure out of its range is refused by name.
    pub fn new(method: Method, preset: Preset, seed: u64, tuning: &Tuning) -> Result<Settings, ModelError> {
        const MOST_ROWS: usize = 1_000_000;
        let (target_weight, source_rows, labelled_rows, unlabelled_rows) = match preset {
            Preset::Full => (2.0, 40_000, 40_000, 4_000),
            Preset::Paper => (3.0, 1_000, 500, 1_000),
        };
        macro_rules! tuned {
            ($field:ident, $default:expr, $range:expr) => {
                within(stringify!($field), tuning.$field.unwrap_or($default), $range)?
            };
        }
        Ok(Settings {
            method,
            preset,
            seed,
            abnormal: 0.0,
            kept_mass: tuned!(kept_mass, 0.8, 0.05..=1.0),
            regularisation: tuned!(regularisation, 0.05, 0.005..=10.0),
            mmd_weight: tuned!(mmd_weight, 1.0, 0.0..=100.0),
            identity_weight: tuned!(identity_weight, 0.1, 0.0..=100.0),
            label_weight: tuned!(label_weight, 0.1, 0.0..=100.0),
            supervision_weight: tuned!(supervision_weight, 0.1, 0.0..=100.0),
            target_weight: tuned!(target_weight, target_weight, 0.01..=100.0),
            source_rows: tuned!(source_rows, source_rows, 50..=MOST_ROWS),
            labelled_rows: tuned!(labelled_rows, labelled_rows, 50..=MOST_ROWS),
            unlabelled_rows: tuned!(unlabelled_rows, unlabelled_rows, 0..=MOST_ROWS),
        })
    }

    /// The same settings, with this share of the unlabelled rows corrupted.
    pub fn with_abnormal(self, share: f32) -> Result<Settings, ModelError> {
        Ok(Settings { abnormal: within("abnormal", share, 0.0..=1.0)?, ..self })
    }
}

fn within<T: PartialOrd + fmt::Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, ModelError> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(ModelError::Invalid(format!("{name} must be from {} to {}, not {value}", range.start(), range.end())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for method in Method::ALL {
            assert_eq!(method.to_string().parse(), Ok(method));
        }
        assert_eq!(Method::SinkhornOtda.to_string(), "sinkhorn-otda");
        assert!("best".parse::<Preset>().unwrap_err().to_string().contains("`paper`"));
    }

    #[test]
    fn a_figure_out_of_range_is_refused_by_name() {
        for kept_mass in [0.0, 1.5, f32::NAN] {
            let tuning = Tuning { kept_mass: Some(kept_mass), ..Tuning::default() };
            let error = Settings::new(Method::GenRotda, Preset::Paper, 0, &tuning).unwrap_err();
            assert!(error.to_string().starts_with("kept_mass must be from 0.05 to 1"), "{error}");
        }
    }
}
