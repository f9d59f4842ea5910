//! Whether one model is better than another, judged day by day.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The confidence at which a difference of any size is real.
const SURE: f64 = 0.95;
/// A loss this much higher is no tie, however unsure.
const LARGEST_TIED_LOSS: f64 = 0.01;
/// A loss this much lower is a win, even on too few days to be sure of it.
const PLAIN_GAIN: f64 = 0.03;
/// The test's work doubles with each day.
const MOST_DAYS: usize = 16;

/// How a challenger fared against its rival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Its loss is surely lower, or far lower.
    Better,
    /// The days do not tell them apart.
    Tie,
    /// Its loss is surely higher, or more than 1% higher.
    Worse,
}

/// A challenger against its rival.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// The share of the rival's loss that the challenger saves; negative if its loss is higher.
    pub gain: f64,
    /// From 0, surely worse, through 0.5 to 1, surely better.
    pub confidence: f64,
    /// What those two come to.
    pub outcome: Outcome,
}

impl Comparison {
    /// `days` holds each day's summed loss, the challenger's and then the rival's. `None` without any.
    ///
    /// It is a paired permutation test: were the models alike, each day's difference could as well have had the
    /// other sign. The confidence is the share of such patterns of signs that favour the challenger less.
    pub fn of(days: &[[f64; 2]]) -> Option<Self> {
        let [ours, theirs] = days.iter().copied().reduce(|a, b| [a[0] + b[0], a[1] + b[1]])?;
        let gain = (theirs - ours) / theirs.max(f64::MIN_POSITIVE);
        let savings: Vec<f64> = (days.chunks(days.len().div_ceil(MOST_DAYS)))
            .map(|block| block.iter().map(|[ours, theirs]| theirs - ours).sum())
            .collect();
        // Turning some days' signs lowers the total saving if those days saved something together.
        let turned = savings.iter().fold(vec![0.0], |sums: Vec<f64>, saving| {
            sums.iter().flat_map(|sum| [*sum, sum + saving]).collect()
        });
        let favour = |saved: &f64| if *saved == 0.0 { 0.5 } else { f64::from(u8::from(*saved > 0.0)) };
        let confidence = turned.iter().map(favour).sum::<f64>() / turned.len() as f64;
        let outcome = if confidence <= 1.0 - SURE || gain < -LARGEST_TIED_LOSS {
            Outcome::Worse
        } else if confidence >= SURE || gain > PLAIN_GAIN {
            Outcome::Better
        } else {
            Outcome::Tie
        };
        Some(Self { gain, confidence, outcome })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn against_100(losses: &[f64]) -> Comparison {
        Comparison::of(&losses.iter().map(|&loss| [loss, 100.0]).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_small_difference_counts_only_if_the_days_agree() {
        assert_eq!(against_100(&[99.8; 7]).outcome, Outcome::Better);
        assert_eq!(against_100(&[100.2; 7]).outcome, Outcome::Worse);
        assert_eq!(against_100(&[97.0, 103.0, 99.0, 102.0, 98.0, 101.0, 101.4]).outcome, Outcome::Tie);
    }

    #[test]
    fn a_plain_loss_is_no_tie_even_on_one_day() {
        assert_eq!(
            [102.0, 100.5, 98.0, 90.0].map(|loss| against_100(&[loss]).outcome),
            [Outcome::Worse, Outcome::Tie, Outcome::Tie, Outcome::Better]
        );
    }

    #[test]
    fn the_confidence_is_that_of_the_exact_test() {
        // Of the 8 patterns of signs of 1, 2 and 4, seven total less and the one that was seen counts half.
        assert_eq!(against_100(&[99.0, 98.0, 96.0]).confidence, 7.5 / 8.0);
        assert_eq!(against_100(&[100.0; 5]).confidence, 0.5);
        assert_eq!(Comparison::of(&[]), None);
    }
}
