use super::{loss::LossWeights, *};
use crate::{Method, Preset, Settings, Tuning, numerics::random::normal_rows, unwatched};

fn examples(rows: usize) -> TrainingRows {
    let (source, labelled) = (normal_rows(1, (rows, 3), 0.0), normal_rows(2, (rows / 2, 3), 1.0));
    TrainingRows {
        source_residual: source.column(0).to_owned(),
        labelled_residual: &labelled.column(0) - 1.0,
        source,
        labelled,
        target: normal_rows(3, (rows + 3, 3), 1.0),
    }
}

#[test]
fn each_terms_gradient_matches_finite_differences() {
    const NUDGE: f32 = 0.02;
    let (batch, mut generator) = (examples(18), Generator::zeros(3));
    for (seed, layer) in (4..).zip(generator.layers()) {
        *layer = normal_rows(seed, layer.dim(), 0.0) * 0.2;
    }
    for term in 0..4 {
        let [mmd, identity, label, supervision] = std::array::from_fn(|index| f32::from(index == term));
        let terms = LossWeights { mmd, identity, label, supervision };
        let (_, mut gradient) = generator.loss_and_gradient(&batch, terms);
        assert!(gradient.layers().iter().any(|layer| layer.iter().any(|derivative| derivative.abs() > 0.02)));
        for (layer, derivatives) in gradient.layers().into_iter().enumerate() {
            for (index, derivative) in derivatives.indexed_iter() {
                let [up, down] = [NUDGE, -NUDGE].map(|nudge| {
                    let mut nudged = generator.clone();
                    nudged.layers()[layer][index] += nudge;
                    nudged.loss_and_gradient(&batch, terms).0
                });
                let measured = (up - down) / (2.0 * NUDGE);
                assert!(
                    (measured - derivative).abs() < 3e-4,
                    "term {term}, layer {layer}: {derivative} for {measured}"
                );
            }
        }
    }
}

#[test]
fn training_closes_most_of_the_gap() {
    let examples = examples(400);
    let settings = Settings::new(Method::GenRotda, Preset::Paper, 0, &Tuning::default()).unwrap();
    let generator = train(&examples, &settings, &unwatched).unwrap();
    let before = mmd(examples.source.view(), examples.target.view());
    let after = mmd(generator.apply(examples.source.view()).view(), examples.target.view());
    assert!(after < 0.3 * before, "{before} became {after}");
    assert!(generator.is_valid(3) && !generator.is_valid(4));
}
