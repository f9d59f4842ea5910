//! `dockcast jobs`, and waiting for a job.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use reqwest::Method;

use super::{
    adapt,
    client::{
        Client, {self},
    },
    evaluate, output,
};
use crate::{
    api::jobs::{Job, JobResult},
    store::jobs::JobState,
};

#[derive(Subcommand)]
pub enum Action {
    /// List the jobs, newest first
    List,
    /// Wait for a job to end, and show its result
    #[command(alias = "watch")]
    Show { id: i64 },
    /// Cancel a job that is queued or running
    Cancel { id: i64 },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => {
            client.list(client.request(Method::GET, &["jobs"]).query(&[("system", &client.system)]), 40).await
        }
        Action::Show { id } => show(client, id).await,
        Action::Cancel { id } => {
            let job: Job =
                client::json(client.request(Method::POST, &["jobs", &id.to_string(), "cancel"])).await?;
            client.show(&job, |job| format!("Cancelled job {}.", job.id))
        }
    }
}

pub async fn show(client: &Client, id: i64) -> Result<()> {
    match wait(client, id).await? {
        JobResult::Adaptation(result) => adapt::report(client, &result),
        JobResult::Evaluation(result) => evaluate::report(client, &[*result], None),
    }
}

/// A job that does not succeed is an error.
pub async fn wait(client: &Client, id: i64) -> Result<JobResult> {
    let bar = output::progress_bar(100, "{percent:>3}%")?;
    loop {
        let job: Job = client::json(client.request(Method::GET, &["jobs", &id.to_string()])).await?;
        match job.state {
            JobState::Queued | JobState::Running => {
                bar.set_position((100.0 * job.progress) as u64);
                bar.set_message(format!("job {id}: {}", job.stage.as_deref().unwrap_or("queued")));
            }
            JobState::Succeeded => {
                return Ok(serde_json::from_value(job.result.context("the job has no result")?)?);
            }
            JobState::Failed => bail!("job {id} failed: {}", output::plain(&job.error.unwrap_or_default())),
            JobState::Cancelled => bail!("job {id} was cancelled"),
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
