//! Stages 2 and 3 as preset `full` uses them: moves one flow's source rows toward the target's, as far as
//! helps, and hands both to the predictor.

use ndarray::{Array1, Array2, aview2};

use crate::{
    anchor::shares::counts::DecayedCounts,
    data::Dataset,
    error::{ModelError, Progress, portion},
    evaluation::report::{Report, RowCounts, Shift, StageLoss, StationHour, TransportReport},
    predictor::{
        correction::Correction,
        dispersion::DispersionModel,
        features::{Features, NAMES, RESIDUALS},
        rows::{Examples, TrainingRow},
    },
    settings::{Method, Settings},
    transport::{Alignment, Domains, Mapping, align},
};

/// The most rows on each side of one transport problem.
const BATCH_ROWS: usize = 128;
/// How much of the way to its transported place a source row may go. The labelled target chooses.
const STRENGTHS: [f32; 3] = [0.05, 0.3, 1.0];
/// The rows on which strengths are compared, and the stages' losses measured.
const TRIAL_ROWS: usize = 12_000;
/// The weight that a source row keeps when all its mass is trimmed. It is high because rare rows,
/// such as those of a drained station, are also what the trees learn most from.
const TRIMMED_WEIGHT: f32 = 0.8;

const STAGE_LOSS: &str = "Poisson deviance of the stations' shares of each hour's true total, on the labelled target \
    rows. The stages between anchor and predictor are regressions on source rows alone; the predictor has seen the \
    target rows.";

/// What stages 2 to 4 leave for one flow.
pub struct Transfer {
    pub mapping: Mapping,
    pub correction: Correction,
    pub dispersion: DispersionModel,
    pub report: Report,
}

/// Runs the stages that the method has. Both sets of rows are in random order.
pub fn transfer(
    dataset: &Dataset,
    source: &[TrainingRow],
    target: &[TrainingRow],
    settings: &Settings,
    progress: Progress,
) -> Result<Transfer, ModelError> {
    let method = if source.is_empty() { settings.method.without_source() } else { settings.method };
    let labelled = &target[..target.len().min(settings.labelled_rows)];
    let unlabelled = &target[target.len().saturating_sub(settings.unlabelled_rows)..];
    let moves = (method.generates() || method.transports()) && !labelled.is_empty();
    let alignment = moves
        .then(|| aligned([source, labelled, unlabelled], settings, &portion(progress, 0.0, 0.6)))
        .transpose()?;

    let mut labelled_examples = Examples::default();
    labelled_examples.add(labelled, 1.0);
    let mut stages = vec![("anchor", Correction::default().loss(&labelled_examples))];
    let mut examples = Examples::default();
    if method.fits_on_source() {
        let trial = &source[..source.len().min(TRIAL_ROWS)];
        let loss = |examples: Examples| Correction::linear(&examples).loss(&labelled_examples);
        stages.push(("source", loss(unmoved(trial))));
        examples = match &alignment {
            Some(alignment) => {
                let kept = alignment.transport.as_ref().map(|transport| &transport.source_kept[..]);
                let trials = STRENGTHS
                    .map(|strength| (strength, loss(moved(trial, &alignment.moved, strength, kept))));
                let (strength, least) =
                    trials.into_iter().fold(trials[0], |a, b| if b.1 < a.1 { b } else { a });
                if method.generates() {
                    stages.push(("generator", loss(moved(trial, &alignment.generated, strength, None))));
                }
                stages.extend(method.transports().then_some(("transport", least)));
                moved(source, &alignment.moved, strength, kept)
            }
            None => unmoved(source),
        };
    }
    if method.fits_on_target() {
        examples.add(labelled, settings.target_weight);
    }
    let (mut linear, mut correction) = Default::default();
    if method != Method::AnchorOnly {
        linear = Correction::linear(&examples);
        correction = linear.boosted(&examples, &portion(progress, 0.7, 0.95))?;
        stages.push(("predictor", correction.loss(&labelled_examples)));
    }

    let [source_features, target_features] = [source, labelled].map(|rows| features(rows.iter()));
    let cells = |rows: &[&[TrainingRow]]| -> Vec<StationHour> {
        rows.iter().copied().flatten().map(|row| row.cell).collect()
    };
    let report = Report {
        rows: RowCounts { source: source.len(), labelled: labelled.len(), unlabelled: unlabelled.len() },
        shift: Shift::measure(dataset, &NAMES, aview2(&source_features), aview2(&target_features)),
        generator: alignment.as_ref().and_then(|alignment| alignment.generator),
        transport: alignment.as_ref().and_then(|alignment| alignment.transport.as_ref()).map(|transport| {
            TransportReport::new(transport, dataset, &cells(&[source]), &cells(&[labelled, unlabelled]))
        }),
        stages: stages.into_iter().map(|(stage, loss)| StageLoss { stage: stage.into(), loss }).collect(),
        stage_loss: STAGE_LOSS.into(),
    };
    let mapping = alignment.map(|alignment| alignment.mapping).unwrap_or_default();
    Ok(Transfer { mapping, correction, dispersion: fit_dispersion(&linear, source, labelled), report })
}

/// Fits around the regression alone: unlike trees, it does no better on its own rows than on new ones.
fn fit_dispersion(linear: &Correction, source: &[TrainingRow], labelled: &[TrainingRow]) -> DispersionModel {
    let rows: Vec<&TrainingRow> =
        labelled.iter().chain(source.iter().take(labelled.len().max(TRIAL_ROWS))).collect();
    let factors = linear.factors(aview2(&features(rows.iter().copied())));
    let means: Vec<f32> = rows.iter().zip(factors).map(|(row, factor)| row.expected * factor).collect();
    DispersionModel::fit(&rows, &means)
}

fn features<'a>(rows: impl Iterator<Item = &'a TrainingRow>) -> Vec<Features> {
    rows.map(|row| row.features).collect()
}

fn aligned(
    rows: [&[TrainingRow]; 3],
    settings: &Settings,
    progress: Progress,
) -> Result<Alignment, ModelError> {
    let [source, labelled, unlabelled] = rows.map(|rows| {
        Array2::from_shape_fn((rows.len(), RESIDUALS), |(row, feature)| rows[row].features[feature])
    });
    let residual = |row: &TrainingRow| {
        DecayedCounts { observed: row.count, expected: row.offset }.bounded_log_ratio(1.0)
    };
    let [source_residual, labelled_residual] =
        [0, 1].map(|set| Array1::from_iter(rows[set].iter().map(residual)));
    let domains = Domains {
        source: source.view(),
        source_residual: source_residual.view(),
        labelled: labelled.view(),
        labelled_residual: labelled_residual.view(),
        unlabelled: unlabelled.view(),
    };
    align(domains, settings, BATCH_ROWS, progress)
}

fn unmoved(rows: &[TrainingRow]) -> Examples {
    let mut examples = Examples::default();
    examples.add(rows, 1.0);
    examples
}

/// The rows, `strength` of the way to their `places`, and weighted by the share of their mass that was `kept`.
fn moved(rows: &[TrainingRow], places: &Array2<f32>, strength: f32, kept: Option<&[f32]>) -> Examples {
    let mut examples = Examples::default();
    for (index, (row, place)) in rows.iter().zip(places.rows()).enumerate() {
        let mut features = row.features;
        features.iter_mut().zip(place).for_each(|(feature, place)| *feature += strength * (place - *feature));
        let trimmed = kept.map_or(0.0, |kept| 1.0 - kept[index].min(1.0));
        examples.push(row, features, 1.0 - trimmed * (1.0 - TRIMMED_WEIGHT));
    }
    examples
}
