//! The four stages, on samples of rows.

use std::sync::Arc;

use dockcast_domain::time::DAY;
use ndarray::{Array1, Array2, ArrayView2, Axis, aview2, concatenate, s};

use super::{
    AnchorPart, Calibration, PaperModel, PaperState, Predictor,
    features::{
        LAGS, Past, STABLE, {self},
    },
};
use crate::{
    Covariates, Dataset, Method, ModelError, Panel, Progress, Report, Settings,
    align::{Alignment, Domains, Mapping, align},
    evaluation::report::{Cell, RowCounts, Shift, StageLoss, TransportReport},
    numerics::{
        distribution::fit_dispersion,
        random::{Random, sample, stream},
        trees::{Ensemble, Forest},
    },
    portion,
};

const TREES: usize = 200;
const LEAST_LEAF_ROWS: usize = 3;
/// The default samples are coupled whole.
const BATCH_ROWS: usize = 2_000;
/// Calibration looks at the target's last days, and at this many stations at most.
const CALIBRATION_DAYS: usize = 7;
const CALIBRATION_STATIONS: usize = 256;

/// Station-hours whose count and lags are all known.
struct Rows {
    cells: Vec<Cell>,
    stable: Array2<f32>,
    lags: Array2<f32>,
    log_counts: Array1<f32>,
}

impl Rows {
    /// At most `amount`, of the `wanted` stations, in random order.
    fn sample(
        moments: &[Covariates],
        counts: &Array2<f32>,
        positions: &[[f32; 2]],
        wanted: &[bool],
        amount: usize,
        random: &mut Random,
    ) -> Self {
        // A row is whole if it ends a run of 25 known hours.
        let (mut run, mut whole) = (vec![0; positions.len()], Vec::new());
        for (index, count) in counts.iter().enumerate() {
            let station = index % positions.len();
            let run = &mut run[station];
            *run = if count.is_nan() { 0 } else { *run + 1 };
            whole.extend((*run > DAY && wanted[station]).then_some(index as u32));
        }
        let cell = |pick: usize| Cell {
            hour: whole[pick] as usize / positions.len(),
            station: whole[pick] as usize % positions.len(),
        };
        let cells: Vec<_> = sample(random, whole.len(), amount).into_iter().map(cell).collect();

        let mut by_hour = vec![Vec::new(); moments.len()];
        cells.iter().enumerate().for_each(|(row, cell)| by_hour[cell.hour].push(row));
        let (mut past, mut lags) = (Past::new(positions.len()), vec![[0.0; LAGS.len()]; cells.len()]);
        for (rows, counts) in by_hour.into_iter().zip(counts.rows()) {
            rows.into_iter().for_each(|row| lags[row] = past.lags(cells[row].station));
            past.push(counts.iter().map(|count| count.ln_1p()));
        }
        let stable: Vec<[f32; STABLE]> =
            cells.iter().map(|cell| features::stable(&moments[cell.hour])(positions[cell.station])).collect();
        let log_counts = cells.iter().map(|cell| counts[[cell.hour, cell.station]].ln_1p()).collect();
        Self { cells, stable: aview2(&stable).to_owned(), lags: aview2(&lags).to_owned(), log_counts }
    }

    fn residuals(&self, anchor: &Ensemble) -> Array1<f32> {
        &self.log_counts - &Array1::from(anchor.predict(self.stable.view()))
    }
}

struct FlowFit {
    anchor: Ensemble,
    mapping: Mapping,
    predictor: Ensemble,
    report: Report,
}

fn flow(panel: &Panel, index: usize) -> Option<&Array2<f32>> {
    if index == 0 { Some(&panel.departures) } else { panel.arrivals.as_ref() }
}

pub fn fit(
    dataset: &Dataset,
    settings: &Settings,
    progress: Progress,
) -> Result<(Arc<PaperModel>, Report), ModelError> {
    let known: Vec<_> = dataset.stations.iter().filter_map(|site| site.position).collect();
    let centre = [0, 1].map(|axis| {
        (known.iter().map(|position| position[axis]).sum::<f64>() / known.len().max(1) as f64) as f32
    });
    let positions: Vec<_> = dataset.stations.iter().map(|site| features::position(site, centre)).collect();
    let fit_one = |index| fit_flow(dataset, index, &positions, settings, &portion(progress, 0.0, 0.9));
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
    index: usize,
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
            flow(panel, index)?,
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

/// The generator and the transport act only through the predictor; an evaluation tells them apart.
fn stage_losses(predictor: &Ensemble, lags: ArrayView2<f32>, residuals: &[f32]) -> Vec<StageLoss> {
    let stages = [("anchor", vec![0.0; residuals.len()]), ("predictor", predictor.predict(lags))];
    let loss = |(stage, predicted): (&str, Vec<f32>)| {
        let errors: Array1<f32> =
            residuals.iter().zip(predicted).map(|(actual, predicted)| (actual - predicted).abs()).collect();
        Some(StageLoss { stage: stage.into(), loss: errors.mean()?.into() })
    };
    stages.into_iter().filter_map(loss).collect()
}

/// Replays the target, forecasting its last days both an hour and a day ahead. By flow.
fn calibrate(model: &Arc<PaperModel>, dataset: &Dataset) -> Vec<[Calibration; 2]> {
    let (panel, flows, day) = (&dataset.target, model.predictor.len(), DAY as usize);
    let stride = dataset.stations.len().div_ceil(CALIBRATION_STATIONS);
    let active: Vec<_> = (0..dataset.stations.len()).map(|station| station % stride == 0).collect();
    let first = panel.covariates.len().saturating_sub(CALIBRATION_DAYS * day).max(day);
    // By flow, by lead and by hour: the actual and the plain forecast trips of each station.
    let mut pairs = vec![[Vec::new(), Vec::new()]; flows];
    let mut tracker = PaperState::new(model.clone(), &dataset.stations);
    tracker.calibrated = false;
    for (origin, moment) in panel.covariates.iter().enumerate() {
        // Every fifth hour comes round to each hour of the day.
        let leads = [(1, 5), (day, day)].into_iter().enumerate();
        for (lead, (hours, _)) in
            leads.filter(|(_, (_, every))| origin >= first && (origin - first) % every == 0)
        {
            let end = panel.covariates.len().min(origin + hours);
            let outlook = tracker.forecast(&panel.covariates[origin..end], &active);
            let forecasts = [Some(outlook.departures), outlook.arrivals].into_iter().flatten();
            for (index, (forecast, counts)) in
                forecasts.zip((0..flows).filter_map(|index| flow(panel, index))).enumerate()
            {
                for (means, counts) in
                    forecast.mean.columns().into_iter().zip(counts.slice(s![origin..end, ..]).rows())
                {
                    let known = counts.iter().zip(means).step_by(stride).filter(|(count, _)| !count.is_nan());
                    pairs[index][lead].push(known.map(|(&count, &mean)| (count, mean)).collect::<Vec<_>>());
                }
            }
        }
        tracker.observe(moment, [0, 1].map(|index| flow(panel, index).map(|counts| counts.row(origin))));
    }
    pairs.iter().map(|[next, later]| [calibration(next), calibration(later)]).collect()
}

/// `hours` hold each station's actual and plain forecast trips.
fn calibration(hours: &[Vec<(f32, f32)>]) -> Calibration {
    let sum =
        |pairs: &Vec<(f32, f32)>| pairs.iter().fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    let totals: Vec<_> = hours.iter().map(sum).collect();
    let (actual, forecast) = sum(&totals);
    let scale = ((actual + 1.0) / (forecast + 1.0)).min(100.0);
    let scaled = |&(actual, forecast): &(f32, f32)| (actual, scale * forecast);
    let dispersion = fit_dispersion(hours.iter().flatten().map(scaled));
    Calibration { scale, dispersion, shared_variance: fit_dispersion(totals.iter().map(scaled)).recip() }
}
