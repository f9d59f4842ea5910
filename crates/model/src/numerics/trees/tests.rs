use ndarray::{Array2, array};
use rand::RngExt;
use rand_distr::Poisson;

use super::*;
use crate::{
    numerics::random::{normal_rows, stream},
    unwatched,
};

const BOOSTING: Boosting =
    Boosting { trees: 60, learning_rate: 0.15, leaves: 8, bins: 64, least_leaf_rows: 50, ridge_penalty: 1.0 };

fn boost(features: &Array2<f32>, counts: &[f32], expected: &[f32], weights: &[f32]) -> Ensemble {
    BOOSTING.fit(CountRows { features: features.view(), counts, expected, weights }, &unwatched).unwrap()
}

fn root_mean_square(errors: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = errors.len() as f32;
    (errors.map(|error| error * error).sum::<f32>() / count).sqrt()
}

#[test]
fn boosting_recovers_a_log_ratio_over_its_offset() {
    let (features, mut random) = (normal_rows(0, (20_000, 3), 0.0), stream(0, "counts"));
    let truth =
        features.map_axis(ndarray::Axis(1), |row| 0.5 * row[0].tanh() - 0.4 * f32::from(row[1] > 0.5));
    let expected: Vec<f32> = (0..20_000).map(|row| 1.0 + (row % 7) as f32).collect();
    let draw = |(mean, ratio): (&f32, &f32)| random.sample(Poisson::new(mean * ratio.exp()).unwrap());
    let counts: Vec<f32> = expected.iter().zip(&truth).map(draw).collect();
    let ensemble = boost(&features, &counts, &expected, &vec![1.0; 20_000]);
    let error = root_mean_square(ensemble.predict(features.view()).iter().zip(&truth).map(|(a, b)| a - b));
    assert!(error < 0.05, "{error}");
    assert!(ensemble.is_valid(3) && !ensemble.is_valid(2));
}

#[test]
fn boosting_gives_the_weighted_mean_of_alternating_counts() {
    let (features, counts) = (Array2::zeros((200, 1)), [0.0, 8.0].repeat(100));
    for (weights, mean) in [([1.0, 1.0], 4.0), ([1.0, 3.0], 6.0)] {
        let ensemble = boost(&features, &counts, &[1.0; 200], &weights.repeat(100));
        assert!((ensemble.predict(array![[0.0]].view())[0].exp() - mean).abs() < 0.02);
    }
}

#[test]
fn the_forest_learns_an_interaction() {
    let (train, test) = (normal_rows(2, (1_500, 3), 0.0), normal_rows(3, (500, 3), 0.0));
    let truth = |rows: &Array2<f32>| {
        rows.map_axis(ndarray::Axis(1), |row| row[0].tanh() * f32::from(row[1] > 0.0)).to_vec()
    };
    let forest =
        Forest { trees: 30, least_leaf_rows: 3, seed: 0 }.fit(train.view(), &truth(&train), &[1.0; 1_500]);
    let error = root_mean_square(forest.predict(test.view()).iter().zip(truth(&test)).map(|(a, b)| a - b));
    assert!(error < 0.06, "{error}");
}

#[test]
fn missing_values_form_their_own_group_and_no_rows_predict_zero() {
    let features = Array2::from_shape_fn((40, 1), |(row, _)| if row < 20 { f32::NAN } else { row as f32 });
    let values: Vec<f32> = (0..40).map(|row| f32::from(row < 20)).collect();
    let forest = Forest { trees: 8, least_leaf_rows: 3, seed: 0 };
    let probes = array![[f32::NAN], [25.0], [f32::INFINITY]];
    assert_eq!(forest.fit(features.view(), &values, &[1.0; 40]).predict(probes.view()), [1.0, 0.0, 0.0]);
    assert_eq!(forest.fit(Array2::zeros((0, 1)).view(), &[], &[]).predict(probes.view()), [0.0; 3]);
}
