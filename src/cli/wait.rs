//! Waits for a job, with a progress bar.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::Method;

use super::{client, client::Client, output};
use crate::{api::jobs::Job, store::jobs::JobState};

/// Returns its result. A job that does not succeed is an error.
pub async fn wait<T: serde::de::DeserializeOwned>(client: &Client, id: i64) -> Result<T> {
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
