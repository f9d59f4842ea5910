//! `dockcast adapt`, and the options that it shares with `evaluate`.

use anyhow::{Context, Result, anyhow};
use clap::Args;
use dockcast_domain::time::WindowRequest;
use dockcast_model::{Preset, Tuning};
use serde_json::Value;

use super::{
    client::{
        Client, Format, {self},
    },
    jobs, output,
};
use crate::{
    api::jobs::Job,
    jobs::adaptation::{AdaptationRequest, AdaptationResult},
};

#[derive(Args, Default)]
pub struct Fit {
    /// The earlier year, as FROM..TO or a month such as 2024-03 [default: the target's season]
    #[arg(long, value_parser = window)]
    pub source: Option<WindowRequest>,
    /// The hours to adapt to, as FROM..TO or a month [default: the newest four weeks]
    #[arg(long, value_parser = window)]
    pub target: Option<WindowRequest>,
    /// full or paper [default: full]
    #[arg(long, value_parser = |text: &str| text.parse::<Preset>().map_err(|cause| anyhow!("{cause}")))]
    pub preset: Option<Preset>,
    /// Change a setting, as in kept_mass=0.9
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl Fit {
    pub fn tuning(&self) -> Result<Option<Tuning>> {
        let setting = |text: &String| {
            let (name, value) = text.split_once('=').context("write --set as NAME=VALUE")?;
            Ok((
                name.replace('-', "_"),
                Value::Number(value.parse().with_context(|| format!("{value:?} is not a number"))?),
            ))
        };
        let settings = self.set.iter().map(setting).collect::<Result<serde_json::Map<_, _>>>()?;
        Ok((!settings.is_empty()).then(|| serde_json::from_value(settings.into())).transpose()?)
    }
}

pub fn window(text: &str) -> Result<WindowRequest> {
    if let Some((from, to)) = text.split_once("..") {
        return Ok(WindowRequest { from: from.into(), to: to.into() });
    }
    let first: jiff::civil::Date =
        format!("{text}-01").parse().ok().context("write it as 2025-03-01..2025-03-08, or 2025-03")?;
    Ok(WindowRequest { from: first.to_string(), to: first.last_of_month().tomorrow()?.to_string() })
}

#[derive(Args, Default)]
pub struct Adapt {
    #[command(flatten)]
    pub fit: Fit,
    /// One of the nine methods, or auto [default: gen-rotda]
    #[arg(long)]
    method: Option<String>,
    /// The same data and seed give the same model [default: 0]
    #[arg(long)]
    seed: Option<u32>,
    /// Print the job's id, and do not wait for it
    #[arg(long)]
    no_wait: bool,
}

pub async fn run(client: &Client, Adapt { fit, method, seed, no_wait }: Adapt) -> Result<()> {
    let request = AdaptationRequest {
        tuning: fit.tuning()?,
        source: fit.source,
        target: fit.target,
        method,
        preset: fit.preset,
        seed,
    };
    let job: Job = client::json(client.post(&["adaptations"]).await?.json(&request)).await?;
    if no_wait {
        client.show(&job, |job| format!("Queued job {}.", job.id))
    } else {
        jobs::show(client, job.id).await
    }
}

pub fn report(client: &Client, result: &AdaptationResult) -> Result<()> {
    if client.format != Format::Json && !result.ranking.is_empty() {
        let row = |rank: &crate::jobs::adaptation::Rank| {
            vec![
                rank.method.to_string(),
                output::number(rank.scores.pinball),
                output::number(rank.scores.mae),
            ]
        };
        output::table(&["method", "pinball", "mae"], &result.ranking.iter().map(row).collect::<Vec<_>>())?;
    }
    client.show(result, |result| {
        let source = result.source.as_ref().map_or("none".into(), output::window);
        let summary = format!(
            "Model {} ({}): source {source}, target {}",
            result.model,
            result.method,
            output::window(&result.target)
        );
        result.notes.iter().chain([&result.decision]).fold(summary, |text, line| text + "\n  " + line)
    })
}
