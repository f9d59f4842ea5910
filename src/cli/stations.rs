//! `dockcast stations`.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::{client, client::Client, output};
use crate::api::stations::{Merge, MergeRequest};

#[derive(Subcommand)]
pub enum Action {
    /// List the active stations
    List {
        /// The others too
        #[arg(long)]
        all: bool,
    },
    /// List the merges, with their reasons
    Merges,
    /// Make two stations one
    Merge { station_id: String, into: String },
    /// Undo a merge, by its id
    Unmerge { id: u32 },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    match action.unwrap_or(Action::List { all: false }) {
        Action::List { all } => {
            client.list(client.get(&["stations"]).await?.query(&[("all", all)]), usize::MAX).await
        }
        Action::Merges => client.list(client.get(&["merges"]).await?, usize::MAX).await,
        Action::Merge { station_id, into } => {
            let merge: Merge =
                client::json(client.post(&["merges"]).await?.json(&MergeRequest { station_id, into }))
                    .await?;
            client.show(&merge, |merge| {
                format!("Merge {}: they are now listed as {}.", merge.id, merge.listed_as)
            })
        }
        Action::Unmerge { id } => {
            client::send(client.to_system(Method::DELETE, &["merges", &id.to_string()]).await?).await?;
            output::line(&format!("Undid merge {id}."))
        }
    }
}
