//! `dockcast imports`.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::{client, client::Client, import};
use crate::api::imports::Import;

#[derive(Subcommand)]
pub enum Action {
    /// List the imports, newest first
    List,
    /// Show an import's report
    Show { id: u64 },
    /// Undo an import
    Undo { id: u64 },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    let (method, id) = match action.unwrap_or(Action::List) {
        Action::List => return client.list(client.get(&["imports"]).await?, 40).await,
        Action::Show { id } => (Method::GET, id),
        Action::Undo { id } => (Method::DELETE, id),
    };
    let stored: Import = client::json(client.to_system(method, &["imports", &id.to_string()]).await?).await?;
    let outcome = format!("import {id}{}", if stored.undone_at.is_some() { ", undone" } else { "" });
    client.show(&stored, |stored| {
        import::describe(stored.label.as_deref().unwrap_or("upload"), &outcome, &stored.report)
    })
}
