//! `dockcast implausible`.

use anyhow::Result;
use clap::Subcommand;
use dockcast_domain::time::WindowRequest;
use reqwest::Method;

use super::{client, client::Client, fit::window, output};
use crate::api::implausible::Confirmation;

#[derive(Subcommand)]
pub enum Action {
    /// List the hours that are stored, but held back from the model
    List,
    /// Confirm hours as real demand, as FROM..TO or a month
    Confirm {
        #[arg(value_parser = window)]
        window: WindowRequest,
    },
    /// List the confirmations
    Confirmations,
    /// Withdraw a confirmation, by its id
    Withdraw { id: i64 },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => client.list(client.get(&["implausible"]).await?, usize::MAX).await,
        Action::Confirm { window } => {
            let confirmed: Confirmation =
                client::json(client.post(&["confirmations"]).await?.json(&window)).await?;
            client.show(&confirmed, |confirmed| {
                format!("Confirmation {}: those hours are learnt from.", confirmed.id)
            })
        }
        Action::Confirmations => client.list(client.get(&["confirmations"]).await?, usize::MAX).await,
        Action::Withdraw { id } => {
            client::send(client.to_system(Method::DELETE, &["confirmations", &id.to_string()]).await?)
                .await?;
            output::line(&format!("Withdrew confirmation {id}."))
        }
    }
}
