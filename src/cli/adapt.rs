//! `dockcast adapt`.

use anyhow::Result;
use clap::Args;

use super::{
    client,
    client::{Client, Format},
    fit::Fit,
    output,
    wait::wait,
};
use crate::{
    api::jobs::Job,
    jobs::adaptation::{AdaptationRequest, AdaptationResult},
};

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
    /// Store the model and compare it with the champion, but never promote it
    #[arg(long)]
    no_promote: bool,
    /// Print the job's id, and do not wait for it
    #[arg(long)]
    no_wait: bool,
}

pub async fn run(client: &Client, Adapt { fit, method, seed, no_promote, no_wait }: Adapt) -> Result<()> {
    let request = AdaptationRequest {
        tuning: fit.tuning()?,
        source: fit.source,
        target: fit.target,
        method,
        preset: fit.preset,
        seed,
        promote: no_promote.then_some(false),
    };
    let job: Job = client::json(client.post(&["adaptations"]).await?.json(&request)).await?;
    if no_wait {
        client.show(&job, |job| format!("Queued job {}.", job.id))
    } else {
        report(client, &wait(client, job.id).await?)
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
