//! `dockcast closures`.

use anyhow::Result;
use clap::Subcommand;
use reqwest::Method;

use super::{client, client::Client, output};
use crate::api::closures::{Closure, ClosureEnd, ClosureRequest};

#[derive(Subcommand)]
pub enum Action {
    /// List the closures: declared, shown by a feed, and found
    List,
    /// Declare a closure, past or coming
    Add {
        /// A date, or a time with its offset
        #[arg(long)]
        from: String,
        /// When it opens again [default: until further notice]
        #[arg(long)]
        to: Option<String>,
        /// A station's id; repeat it for several [default: the whole system]
        #[arg(long = "station", value_name = "ID")]
        stations: Vec<String>,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Set when a declared closure ends: a date, or a time with its offset
    End { id: i64, to: String },
    /// Delete a declared closure, as if it had never been
    Delete { id: i64 },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    let request = match action.unwrap_or(Action::List) {
        Action::List => return client.list(client.get(&["closures"]).await?, usize::MAX).await,
        Action::Add { from, to, stations, reason } => {
            let stations = Some(stations).filter(|ids| !ids.is_empty());
            client.post(&["closures"]).await?.json(&ClosureRequest { from, to, stations, reason })
        }
        Action::End { id, to } => {
            client.to_system(Method::PUT, &["closures", &id.to_string()]).await?.json(&ClosureEnd { to })
        }
        Action::Delete { id } => {
            client::send(client.to_system(Method::DELETE, &["closures", &id.to_string()]).await?).await?;
            return output::line(&format!("Deleted closure {id}."));
        }
    };
    client.show(&client::json(request).await?, |closure: &Closure| {
        let what = closure.stations.as_ref().map_or("the whole system".into(), |ids| ids.join(", "));
        let until = closure.to.as_ref().map_or("further notice".into(), |to| output::short_time(&to.0));
        format!(
            "Closure {}: {what}, from {} until {until}.",
            closure.id.unwrap_or_default(),
            output::short_time(&closure.from.0)
        )
    })
}
