//! Fits the four stages, on samples of rows.

use std::sync::Arc;

use ndarray::{Array1, ArrayView2, Axis, concatenate, s};

use super::{
    calibration::calibrate,
    features::{self, LAGS},
    model::{AnchorPart, Calibration, PaperModel, Predictor},
    rows::{Rows, flow_counts},
};
use crate::{
    Dataset, Method, ModelError, Panel, Progress, Report, Settings,
    evaluation::report::{RowCounts, Shift, StageLoss, TransportReport},
    numerics::{
        random::stream,
        trees::{Ensemble, Forest},
    },
    portion,
    transport::{Alignment, Domains, Mapping, align},
};

const TREES: usize = 200;
const LEAST_LEAF_ROWS: usize = 3;
/// The most rows a side in one transport problem: enough to couple the default samples whole.
const BATCH_ROWS: usize = 2_000;

/// The stages of departures, or of arrivals.
struct FlowFit {
    anchor: Ensemble,
    mapping: Mapping,
    predictor: Ensemble,
    report: Report,
}

/// Fits and calibrates departures and arrivals. The report is of the departures.
pub fn fit(
    dataset: &Dataset,
    settings: &Settings,
    progress: Progress,
) -> Result<(Arc<PaperModel>, Report), ModelError> {
    let known: Vec<_> = dataset.stations.iter().filter_map(|station| station.position).collect();
    let centre = [0, 1].map(|axis| {
        (known.iter().map(|position| position[axis]).sum::<f64>() / known.len().max(1) as f64) as f32
    });
    let positions: Vec<_> =
        dataset.stations.iter().map(|station| features::position(station, centre)).collect();
    let fit_one = |flow| fit_flow(dataset, flow, &positions, settings, &portion(progress, 0.0, 0.9));
    let (departures, arrivals) =
        rayon::join(|| fit_one(0), || dataset.target.arrivals.as_ref().map(|_| fit_one(1)));
    let departures = departures?;
    let report = departures.report.clone();
    // Arrivals that are given for only a few hours cannot be fitted; departures still can.
    let arrivals = arrivals.filter(|fit| !matches!(fit, Err(ModelError::TooLittleData(_)))).transpose()?;

    let mut model = PaperModel {
        anchor: AnchorPart { centre, forests: Vec::new() },
        transport: Vec::new(),
        predictor: Vec::new(),
    };
    for FlowFit { anchor, mapping, predictor, .. } in [departures].into_iter().chain(arrivals) {
        model.anchor.forests.push(anchor);
        model.transport.push(mapping);
        model.predictor.push(Predictor { forest: predictor, calibration: [Calibration::NONE; 2] });
    }
    progress("calibration", 0.9)?;
    let mut model = Arc::new(model);
    let calibrations = calibrate(&model, dataset);
    Arc::make_mut(&mut model)
        .predictor
        .iter_mut()
        .zip(calibrations)
        .for_each(|(part, fitted)| part.calibration = fitted);
    Ok((model, report))
}

fn fit_flow(
    dataset: &Dataset,
    flow: usize,
    positions: &[[f32; 2]],
    settings: &Settings,
    progress: Progress,
) -> Result<FlowFit, ModelError> {
    progress("anchor", 0.0)?;
    // The anchor knows nothing of places that the target lacks, so their residuals would only mislead.
    let in_target = dataset
        .target
        .departures
        .fold_axis(Axis(0), false, |&known, count| known || !count.is_nan())
        .to_vec();
    let rows = |panel: &Panel, amount, purpose| {
        let rows = Rows::sample(
            &panel.covariates,
            flow_counts(panel, flow)?,
            positions,
            &in_target,
            amount,
            &mut stream(settings.seed, purpose),
        );
        Some(rows).filter(|rows| !rows.cells.is_empty())
    };
    let target = rows(&dataset.target, settings.labelled_rows + settings.unlabelled_rows, "target rows")
        .ok_or_else(|| {
            ModelError::TooLittleData(
                "preset paper needs 25 consecutive hours of a station in the target".into(),
            )
        })?;
    let source = dataset.source.as_ref().and_then(|panel| rows(panel, settings.source_rows, "source rows"));
    let method = if source.is_some() { settings.method } else { settings.method.without_source() };
    let labelled = settings.labelled_rows.min(target.cells.len());
    let forest = Forest { trees: TREES, least_leaf_rows: LEAST_LEAF_ROWS, seed: settings.seed };

    let log_counts = target.log_counts.to_vec();
    let anchor =
        forest.fit(target.stable.slice(s![..labelled, ..]), &log_counts[..labelled], &vec![1.0; labelled]);
    let (target_residuals, source_residuals) =
        (target.residuals(&anchor), source.as_ref().map(|rows| rows.residuals(&anchor)));
    let (labelled_lags, unlabelled_lags) = target.lags.view().split_at(Axis(0), labelled);
    let (labelled_residuals, unlabelled_residuals) = target_residuals.view().split_at(Axis(0), labelled);

    let used_source = source.as_ref().zip(source_residuals.as_ref()).filter(|_| method.fits_on_source());
    let aligned = used_source.map(|(rows, residuals)| {
        let (source, source_residual) = (rows.lags.view(), residuals.view());
        let domains = Domains {
            source,
            source_residual,
            labelled: labelled_lags,
            labelled_residual: labelled_residuals,
            unlabelled: unlabelled_lags,
        };
        align(domains, settings, BATCH_ROWS, &portion(progress, 0.2, 0.6))
    });
    let aligned: Option<Alignment> = aligned.transpose()?;

    progress("predictor", 0.6)?;
    let used_target = if method.fits_on_target() { labelled } else { 0 };
    let moved = aligned.as_ref().map_or(labelled_lags.slice(s![..0, ..]), |aligned| aligned.moved.view());
    let lags = concatenate![Axis(0), moved, labelled_lags.slice(s![..used_target, ..])];
    let residuals = used_source
        .into_iter()
        .flat_map(|(_, residuals)| residuals)
        .chain(labelled_residuals.iter().take(used_target));
    let weights = [vec![1.0; moved.nrows()], vec![settings.target_weight; used_target]].concat();
    let predictor = match method {
        Method::AnchorOnly => Ensemble::default(),
        _ => forest.fit(lags.view(), &residuals.copied().collect::<Vec<_>>(), &weights),
    };

    let source_cells = source.as_ref().map_or(&[][..], |rows| &rows.cells);
    let transported = aligned.as_ref().and_then(|aligned| aligned.transport.as_ref());
    let report = Report {
        rows: RowCounts { source: moved.nrows(), labelled, unlabelled: unlabelled_lags.nrows() },
        shift: source
            .as_ref()
            .and_then(|rows| Shift::measure(dataset, &LAGS, rows.lags.view(), target.lags.view())),
        generator: aligned.as_ref().and_then(|aligned| aligned.generator),
        transport: transported.map(|done| TransportReport::new(done, dataset, source_cells, &target.cells)),
        stages: stage_losses(&predictor, unlabelled_lags, &unlabelled_residuals.to_vec()),
        stage_loss:
            "Mean absolute error of log(1 + departures) one hour ahead, on the unlabelled target rows".into(),
    };
    Ok(FlowFit {
        anchor,
        mapping: aligned.map(|aligned| aligned.mapping).unwrap_or_default(),
        predictor,
        report,
    })
}

/// The mean absolute error without the predictor, and with it. The generator and the transport have no loss
/// of their own, since they act only through the predictor.
fn stage_losses(predictor: &Ensemble, lags: ArrayView2<f32>, residuals: &[f32]) -> Vec<StageLoss> {
    let stages = [("anchor", vec![0.0; residuals.len()]), ("predictor", predictor.predict(lags))];
    let loss = |(stage, predicted): (&str, Vec<f32>)| {
        let errors: Array1<f32> =
            residuals.iter().zip(predicted).map(|(actual, predicted)| (actual - predicted).abs()).collect();
        Some(StageLoss { stage: stage.into(), loss: errors.mean()?.into() })
    };
    stages.into_iter().filter_map(loss).collect()
}
