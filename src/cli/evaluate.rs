//! `dockcast evaluate`: backtests, and the paper's four experiments.

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use dockcast_domain::time::WindowRequest;
use dockcast_model::{Method, MethodScores, Scores};

use super::{
    client,
    client::{Client, Format},
    coverage,
    fit::{Fit, window},
    output,
    wait::wait,
};
use crate::{
    api::{csv::CsvWriter, jobs::Job},
    jobs::evaluation::{EvaluationRequest, EvaluationResult},
};

/// A month takes part in an experiment if it has this many covered days.
const FULL_MONTH_DAYS: usize = 21;

/// In each, a month is the source, its first week in a later year the target, and the rest of that month the test.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Experiment {
    /// All methods, on the newest pair of years
    Main,
    /// All methods, on every pair one or two years apart
    Years,
    /// The transport methods, with 0 to 20% abnormal unlabelled target rows
    Abnormal,
    /// With and without the generator and the trimming
    Ablation,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Breakdown {
    Horizon,
    Month,
    Station,
}

#[derive(Args, Default)]
pub struct Evaluate {
    /// One of the paper's experiments, with 5 seeds, in place of windows
    #[arg(long, value_enum, conflicts_with_all = ["source", "target", "test"])]
    experiment: Option<Experiment>,
    /// The experiment's month, 1 to 12 [default: the newest that two years have]
    #[arg(long, requires = "experiment", value_parser = clap::value_parser!(u8).range(1..=12))]
    month: Option<u8>,
    #[command(flatten)]
    fit: Fit,
    /// The hours to score, as FROM..TO or a month [default: all after the target, or the newest week]
    #[arg(long, value_parser = window)]
    test: Option<WindowRequest>,
    /// [default: all nine]
    #[arg(long, value_delimiter = ',', value_parser = |text: &str| text.parse::<Method>().map_err(|cause| anyhow!("{cause}")))]
    methods: Option<Vec<Method>>,
    /// How many seeds to average over [default: 1]
    #[arg(long)]
    seeds: Option<u32>,
    /// Shares of the unlabelled target rows to corrupt [default: 0]
    #[arg(long, value_delimiter = ',')]
    abnormal: Option<Vec<f32>>,
    /// Hours ahead; the overall scores are those of the first [default: 1,24; in preset paper, 1]
    #[arg(long, value_delimiter = ',')]
    horizons: Option<Vec<u32>>,
    /// Break the scores down
    #[arg(long, value_enum)]
    by: Option<Breakdown>,
}

pub async fn run(client: &Client, options: Evaluate) -> Result<()> {
    let Evaluate { fit, test, methods, seeds, abnormal, horizons, .. } = options;
    let (tuning, source, target, preset) = (fit.tuning()?, fit.source, fit.target, fit.preset);
    let request =
        EvaluationRequest { source, target, test, preset, methods, seeds, abnormal, horizons, tuning };
    let requests = match options.experiment {
        Some(experiment) => plan(experiment, options.month, &full_months(client).await?, request)?,
        None => vec![request],
    };
    let mut results = Vec::new();
    for request in requests {
        let job: Job = client::json(client.post(&["evaluations"]).await?.json(&request)).await?;
        results.push(wait(client, job.id).await?);
    }
    report(client, &results, options.by)
}

/// Years and months, ascending.
async fn full_months(client: &Client) -> Result<Vec<(i16, u8)>> {
    let days = coverage::days(client).await?;
    let full = coverage::months(&days)
        .filter(|(_, days)| days.iter().filter(|day| day.covered_hours > 0).count() >= FULL_MONTH_DAYS);
    full.map(|(name, _)| Ok((name[..4].parse()?, name[5..].parse()?))).collect()
}

fn plan(
    experiment: Experiment,
    month: Option<u8>,
    months: &[(i16, u8)],
    mut base: EvaluationRequest,
) -> Result<Vec<EvaluationRequest>> {
    use Method::{FineTune, GenOtda, GenRotda, Mmd, Rotda, SinkhornOtda};
    let pairs = months.iter().flat_map(|&(year, month)| [2, 1].map(|gap| (year - gap, year, month)));
    let mut pairs: Vec<_> = pairs.filter(|&(earlier, _, month)| months.contains(&(earlier, month))).collect();
    let month = month.or(pairs.last().map(|pair| pair.2));
    pairs.retain(|pair| Some(pair.2) == month);
    ensure!(
        !pairs.is_empty(),
        "this needs the same month twice, one or two years apart; `dockcast coverage` shows what there is"
    );
    if experiment != Experiment::Years {
        pairs.drain(..pairs.len() - 1);
    }
    base.seeds.get_or_insert(5);
    if experiment == Experiment::Abnormal {
        base.methods.get_or_insert(vec![SinkhornOtda, Rotda, GenOtda, GenRotda]);
        base.abnormal.get_or_insert(vec![0.0, 0.05, 0.1, 0.15, 0.2]);
    } else if experiment == Experiment::Ablation {
        base.methods.get_or_insert(vec![FineTune, Mmd, SinkhornOtda, Rotda, GenOtda, GenRotda]);
        base.abnormal.get_or_insert(vec![0.0, 0.2]);
    }
    let request = |(earlier, later, month): (i16, i16, u8)| {
        let (whole, eighth) = (window(&format!("{later}-{month:02}"))?, format!("{later}-{month:02}-08"));
        Ok(EvaluationRequest {
            source: Some(window(&format!("{earlier}-{month:02}"))?),
            target: Some(WindowRequest { from: whole.from, to: eighth.clone() }),
            test: Some(WindowRequest { from: eighth, to: whole.to }),
            ..base.clone()
        })
    };
    pairs.into_iter().map(request).collect()
}

pub fn report(client: &Client, results: &[EvaluationResult], by: Option<Breakdown>) -> Result<()> {
    let group = match by {
        None => "mae_spread",
        Some(Breakdown::Horizon) => "horizon",
        Some(Breakdown::Month) => "month/horizon",
        Some(Breakdown::Station) => "station_id",
    };
    let header = ["method", "abnormal", group, "mae", "rmse", "r2", "bias", "pinball", "coverage"];
    let mut csv = CsvWriter::default();
    match client.format {
        Format::Json => return output::json(&results),
        Format::Csv => csv.row(["source", "target"].iter().chain(&header)),
        Format::Table => {}
    }
    for result in results {
        let rows: Vec<_> =
            result.scores.iter().chain(&result.baselines).flat_map(|method| rows(method, by)).collect();
        let (source, target) =
            (result.source.as_ref().map_or("none".into(), output::window), output::window(&result.target));
        if client.format == Format::Csv {
            rows.iter().for_each(|row| csv.row([&source, &target].into_iter().chain(row)));
            continue;
        }
        let (test, EvaluationResult { preset, stations, seeds, .. }) = (output::window(&result.test), result);
        output::line(&format!(
            "\nSource {source}, target {target}, test {test}\nPreset {preset}; stations: {stations}; seeds: {seeds}"
        ))?;
        output::table(&header, &rows)?;
    }
    output::raw(&csv.finish())
}

fn rows(method: &MethodScores, by: Option<Breakdown>) -> Vec<Vec<String>> {
    let row = |group: String, scores: &Scores| {
        let figures = [scores.mae, scores.rmse, scores.r2, scores.bias, scores.pinball, scores.coverage]
            .map(output::number);
        [method.method.clone(), method.abnormal.to_string(), group].into_iter().chain(figures).collect()
    };
    match by {
        None => vec![row(output::number(method.mae_spread), &method.scores)],
        Some(Breakdown::Horizon) => {
            method.by_horizon.iter().map(|part| row(part.horizon.to_string(), &part.scores)).collect()
        }
        Some(Breakdown::Month) => method
            .by_month
            .iter()
            .map(|part| row(format!("{}/{}", part.month, part.horizon), &part.scores))
            .collect(),
        Some(Breakdown::Station) => {
            method.by_station.iter().map(|part| row(part.station_id.clone(), &part.scores)).collect()
        }
    }
}
