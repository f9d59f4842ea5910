//! Runs stages 2 and 3: moves the source's residual features toward the target's, as far as the method asks.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use rand::RngExt;

use super::batches::{Transported, transport};
use crate::{
    ModelError, Progress, Settings,
    evaluation::report::GeneratorReport,
    generator::{self, Generator, TrainingRows, mmd},
    numerics::random::{sample, stream},
    portion,
};

/// How far an abnormal row is pushed in each feature, in the source's standard deviations.
const ABNORMAL_PUSH: std::ops::Range<f32> = 4.0..8.0;

/// Samples of both domains: finite residual features, `[row, feature]`, in any units, and the residuals of
/// the rows that have them. Only `unlabelled` may be empty.
#[derive(Clone, Copy)]
pub struct Domains<'a> {
    pub source: ArrayView2<'a, f32>,
    pub source_residual: ArrayView1<'a, f32>,
    pub labelled: ArrayView2<'a, f32>,
    pub labelled_residual: ArrayView1<'a, f32>,
    pub unlabelled: ArrayView2<'a, f32>,
}

/// The record of how the source was moved. Forecasts do not need it: target rows are never moved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    /// The source's mean and standard deviation, by which both years are standardised.
    pub centre: Array1<f32>,
    pub scale: Array1<f32>,
    pub generator: Option<Generator>,
}

impl Mapping {
    /// Whether the parts of a stored mapping fit together.
    pub fn is_valid(&self) -> bool {
        let width = self.centre.len();
        self.scale.len() == width && self.generator.as_ref().is_none_or(|generator| generator.is_valid(width))
    }

    fn standardise(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        (&rows - &self.centre) / &self.scale
    }

    fn restore(&self, rows: &Array2<f32>) -> Array2<f32> {
        rows * &self.scale + &self.centre
    }
}

/// The source's rows after each stage, in their own order and the caller's units.
#[derive(Clone, Debug)]
pub struct Alignment {
    /// After the generator alone.
    pub generated: Array2<f32>,
    /// After all the method's stages.
    pub moved: Array2<f32>,
    pub mapping: Mapping,
    pub generator: Option<GeneratorReport>,
    /// Its `moved` is standardised, and its target rows are the labelled ones, then the unlabelled.
    pub transport: Option<Transported>,
}

/// Runs the generator and the transport, where the method has them. Transport couples batches of at most
/// `batch_rows` a side, so its cost for each row grows with that.
pub fn align(
    domains: Domains,
    settings: &Settings,
    batch_rows: usize,
    progress: Progress,
) -> Result<Alignment, ModelError> {
    let mut mapping = standardisation(&domains)?;
    let mut unlabelled = mapping.standardise(domains.unlabelled);
    corrupt(&mut unlabelled, settings);
    let labelled = mapping.standardise(domains.labelled);
    let training = TrainingRows {
        source: mapping.standardise(domains.source),
        source_residual: domains.source_residual.to_owned(),
        target: concatenate![Axis(0), labelled, unlabelled],
        labelled,
        labelled_residual: domains.labelled_residual.to_owned(),
    };
    let target = training.target.view();

    let (mut generated, mut report) = (None, None);
    if settings.method.generates() {
        let generator = generator::train(&training, settings, &portion(progress, 0.0, 0.5))?;
        let rows = generator.apply(training.source.view());
        let [mmd_before, mmd_after] = [&training.source, &rows].map(|rows| mmd(rows.view(), target).into());
        report = Some(GeneratorReport { mmd_before, mmd_after, steps: generator::STEPS });
        (mapping.generator, generated) = (Some(generator), Some(rows));
    }
    let start = generated.as_ref().unwrap_or(&training.source);
    let carry = || transport(start.view(), target, settings, batch_rows, &portion(progress, 0.5, 1.0));
    let transport = settings.method.transports().then(carry).transpose()?;

    let generated = generated.map_or_else(|| domains.source.to_owned(), |rows| mapping.restore(&rows));
    let moved = transport.as_ref().map_or_else(|| generated.clone(), |done| mapping.restore(&done.moved));
    Ok(Alignment { generated, moved, mapping, generator: report, transport })
}

fn standardisation(domains: &Domains) -> Result<Mapping, ModelError> {
    let Domains { source, source_residual, labelled, labelled_residual, unlabelled } = domains;
    let Some(centre) = source.mean_axis(Axis(0)).filter(|_| !labelled.is_empty()) else {
        return Err(ModelError::TooLittleData("alignment needs labelled rows from both years".into()));
    };
    let fitting = [labelled.ncols(), unlabelled.ncols(), source_residual.len(), labelled_residual.len()]
        == [centre.len(), centre.len(), source.nrows(), labelled.nrows()];
    let mut values =
        source.iter().chain(labelled).chain(unlabelled).chain(source_residual).chain(labelled_residual);
    if !fitting || !values.all(|value| value.is_finite()) {
        return Err(ModelError::Numerical("the residual features are not finite rows of one width".into()));
    }
    // A feature that was constant in the source keeps its units.
    let scale =
        source.std_axis(Axis(0), 0.0).mapv(|deviation| if deviation > 1e-3 { deviation } else { 1.0 });
    Ok(Mapping { centre, scale, ..Mapping::default() })
}

/// The paper's test of robustness: pushes a share of the rows, `settings.abnormal`, far out in every feature.
fn corrupt(unlabelled: &mut Array2<f32>, settings: &Settings) {
    let (mut random, rows) = (stream(settings.seed, "abnormal"), unlabelled.nrows());
    for row in sample(&mut random, rows, (settings.abnormal * rows as f32) as usize) {
        unlabelled.slice_mut(s![row, ..]).map_inplace(|value| *value += random.random_range(ABNORMAL_PUSH));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Method, Preset, Tuning, numerics::random::normal_rows, unwatched};

    fn aligned(method: Method, abnormal: f32) -> Alignment {
        let [source, labelled, unlabelled] =
            [(1, 0.0), (2, 1.0), (3, 1.0)].map(|(seed, mean)| normal_rows(seed, (200, 2), mean) * 10.0);
        let residual = Array1::zeros(200);
        let domains = Domains {
            source: source.view(),
            source_residual: residual.view(),
            labelled: labelled.view(),
            labelled_residual: residual.view(),
            unlabelled: unlabelled.view(),
        };
        let settings = Settings::new(method, Preset::Paper, 0, &Tuning::default()).unwrap();
        align(domains, &settings.with_abnormal(abnormal).unwrap(), 150, &unwatched).unwrap()
    }

    #[test]
    fn each_method_runs_its_own_stages() {
        for method in [Method::FineTune, Method::Mmd, Method::SinkhornOtda, Method::GenRotda] {
            let alignment = aligned(method, 0.0);
            assert_eq!(alignment.generator.is_some(), method.generates());
            assert_eq!(alignment.transport.is_some(), method.transports());
            assert_eq!(alignment.moved.mean().unwrap() > 5.0, method != Method::FineTune, "{method}");
            assert!(alignment.mapping.is_valid());
        }
    }

    #[test]
    fn only_untrimmed_transport_follows_abnormal_rows() {
        let farthest = |method| aligned(method, 0.2).moved.fold(0.0, |most, value| value.max(most));
        assert!(farthest(Method::SinkhornOtda) > 60.0 && farthest(Method::Rotda) < 40.0);
    }
}
