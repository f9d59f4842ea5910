use ndarray::s;

use super::batches::transport;
use crate::{Method, ModelError, Preset, Settings, Tuning, numerics::random::normal_rows, unwatched};

fn settings(method: Method) -> Settings {
    Settings::new(method, Preset::Paper, 0, &Tuning::default()).unwrap()
}

#[test]
fn a_failed_solve_is_an_error() {
    let (source, mut target) = (normal_rows(1, (40, 2), 0.0), normal_rows(2, (50, 2), 0.0));
    let too_sharp = Settings { regularisation: 1e-10, ..settings(Method::Rotda) };
    let outcome = transport(source.view(), target.view(), &too_sharp, 100, &unwatched);
    assert!(matches!(outcome, Err(ModelError::Numerical(_))), "{outcome:?}");
    target[[3, 1]] = f32::NAN;
    let outcome = transport(source.view(), target.view(), &settings(Method::Rotda), 100, &unwatched);
    assert!(matches!(outcome, Err(ModelError::Numerical(_))), "{outcome:?}");
}

#[test]
fn trimming_drops_outliers_and_leaves_emptied_rows_in_place() {
    let (source, mut target) = (normal_rows(1, (300, 3), 0.0), normal_rows(2, (400, 3), 0.0));
    target.slice_mut(s![..40, ..]).mapv_inplace(|value| value + 12.0);
    let run = |method| transport(source.view(), target.view(), &settings(method), 1_000, &unwatched).unwrap();
    let (whole, trimmed) = (run(Method::SinkhornOtda), run(Method::Rotda));
    assert!(whole.moved.iter().any(|&value| value > 8.0) && whole.emptied_rows == 0);
    assert!(trimmed.moved.iter().all(|&value| value < 4.0));
    assert!(trimmed.target_kept[..40].iter().all(|&kept| kept < 1e-6));
    assert!((trimmed.source_kept.iter().sum::<f32>() / 300.0 - 0.8).abs() < 1e-3);
    let in_place =
        trimmed.moved.rows().into_iter().zip(source.rows()).filter(|(new, old)| new == old).count();
    assert!(trimmed.emptied_rows > 0 && in_place == trimmed.emptied_rows);
}

#[test]
fn a_million_rows_a_side_go_by_batches() {
    let (source, target) = (normal_rows(1, (1_000_000, 1), 0.0), normal_rows(2, (1_000_000, 1), 3.0));
    let blunt = Settings { regularisation: 1.0, ..settings(Method::SinkhornOtda) };
    let result = transport(source.view(), target.view(), &blunt, 64, &unwatched).unwrap();
    assert!((result.moved.mean().unwrap() - 3.0).abs() < 0.02);
    assert!(result.target_kept.iter().all(|&kept| kept > 0.9));
}
