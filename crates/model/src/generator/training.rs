//! Trains the generator, by Adam on minibatches.

use ndarray::{Zip, s};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{loss::LossWeights, network::Generator, rows::TrainingRows};
use crate::{Method, ModelError, Progress, Settings, numerics::random::stream};

/// The number of minibatches.
pub const STEPS: u32 = 200;
const LEARNING_RATE: f32 = 0.01;
/// Adam's β₁ and β₂: what a step keeps of the moving means of the gradient and of its square.
const DECAYS: (f32, f32) = (0.9, 0.999);

/// Fits a generator under the loss that `settings` weigh. Method `mmd` leaves out both terms that use labels.
pub fn train(
    examples: &TrainingRows,
    settings: &Settings,
    progress: Progress,
) -> Result<Generator, ModelError> {
    let labels = f32::from(settings.method != Method::Mmd);
    let terms = LossWeights {
        mmd: settings.mmd_weight,
        identity: settings.identity_weight,
        label: labels * settings.label_weight,
        supervision: labels * settings.supervision_weight,
    };
    let (mut random, width) = (stream(settings.seed, "generator"), examples.source.ncols());
    // The output layer starts at zero, so the generator starts as the identity.
    let [mut generator, mut mean_gradient, mut mean_square_gradient] =
        [(); 3].map(|()| Generator::zeros(width));
    let mut weights = generator.hidden.slice_mut(s![..width, ..]);
    weights.map_inplace(|weight| *weight = 0.3 * random.sample::<f32, _>(StandardNormal));

    for step in 1..=STEPS as i32 {
        if step % 50 == 1 {
            progress("generator", step as f32 / STEPS as f32)?;
        }
        let (_, mut gradient) = generator.loss_and_gradient(&examples.batch(&mut random), terms);
        let rate = LEARNING_RATE * (1.0 - DECAYS.1.powi(step)).sqrt() / (1.0 - DECAYS.0.powi(step));
        let state = mean_gradient.layers().into_iter().zip(mean_square_gradient.layers());
        for ((weights, derivatives), (mean_gradient, mean_square_gradient)) in
            generator.layers().into_iter().zip(gradient.layers()).zip(state)
        {
            Zip::from(weights).and(&*derivatives).and(mean_gradient).and(mean_square_gradient).for_each(
                |weight, derivative, mean_gradient, mean_square_gradient| {
                    *mean_gradient += (1.0 - DECAYS.0) * (derivative - *mean_gradient);
                    *mean_square_gradient +=
                        (1.0 - DECAYS.1) * (derivative * derivative - *mean_square_gradient);
                    *weight -= rate * *mean_gradient / (mean_square_gradient.sqrt() + 1e-8);
                },
            );
        }
    }
    Ok(generator)
}
