//! `dockcast jobs`.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::{adapt, client, client::Client, evaluate, wait::wait};
use crate::api::jobs::{Job, JobResult};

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

async fn show(client: &Client, id: i64) -> Result<()> {
    match wait(client, id).await? {
        JobResult::Adaptation(result) => adapt::report(client, &result),
        JobResult::Evaluation(result) => evaluate::report(client, &[*result], None),
    }
}
