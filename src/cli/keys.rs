//! `dockcast keys`.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::{choices::one_of, client, client::Client};
use crate::{
    api::keys::{Key, Rights},
    store::keys::Role,
};

#[derive(Subcommand)]
pub enum Action {
    /// List the keys
    List,
    /// Create a key and print its secret, this once. With --system, it is limited to that system
    Create {
        name: String,
        #[arg(long, value_parser = one_of(&[("reader", Role::Reader), ("operator", Role::Operator)]), default_value = "reader")]
        role: Role,
    },
    /// Revoke a key, by its id
    Revoke { id: i64 },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => client.list(client.request(Method::GET, &["keys"]), usize::MAX).await,
        Action::Create { name, role } => {
            let rights = Rights { name, role, system: client.system.clone() };
            let key: Key = client::json(client.request(Method::POST, &["keys"]).json(&rights)).await?;
            eprintln!(
                "Created key {}, for {}. Its secret is not shown again:",
                key.id,
                key.system.as_deref().unwrap_or("all systems")
            );
            client.show(&key, |key| key.secret.clone().unwrap_or_default())
        }
        Action::Revoke { id } => {
            let key: Key = client::json(client.request(Method::DELETE, &["keys", &id.to_string()])).await?;
            client.show(&key, |key| format!("Revoked key {} ({}).", key.id, key.name))
        }
    }
}
