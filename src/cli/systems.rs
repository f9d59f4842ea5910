//! `dockcast systems`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use reqwest::Method;

use super::{choices::one_of, client, client::Client, output};
use crate::{
    api::systems::{System, SystemSettings},
    store::systems::Schedule,
};

const SCHEDULES: &[(&str, Schedule)] = &[
    ("never", Schedule::Never),
    ("yearly", Schedule::Yearly),
    ("monthly", Schedule::Monthly),
    ("when-recommended", Schedule::WhenRecommended),
];

#[derive(Subcommand)]
pub enum Action {
    /// List the systems
    List,
    /// Create a system, or change its settings
    #[command(alias = "create")]
    Set {
        slug: String,
        /// An IANA name, such as America/New_York
        #[arg(long)]
        timezone: Option<String>,
        /// For display
        #[arg(long)]
        name: Option<String>,
        /// When it re-adapts by itself
        #[arg(long, value_parser = one_of(SCHEDULES))]
        schedule: Option<Schedule>,
        /// Whether US federal holidays count
        #[arg(long)]
        us_holidays: Option<bool>,
        /// Whether trips that come back to their own station within a minute are demand
        #[arg(long)]
        count_false_starts: Option<bool>,
    },
    /// Delete a system, with all its data and models
    Delete {
        slug: String,
        /// Confirm it
        #[arg(long)]
        yes: bool,
    },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => client.list(client.request(Method::GET, &["systems"]), usize::MAX).await,
        Action::Set { slug, timezone, name, schedule, us_holidays, count_false_starts } => {
            let settings = SystemSettings { timezone, name, us_holidays, count_false_starts, schedule };
            let system: System =
                client::json(client.request(Method::PUT, &["systems", &slug]).json(&settings)).await?;
            client.show(&system, |system| format!("Saved {}, in {}.", system.slug, system.timezone))
        }
        Action::Delete { slug, yes } => {
            ensure!(yes, "this deletes all of {slug}'s data and models for good; add --yes to go ahead");
            client::send(client.request(Method::DELETE, &["systems", &slug])).await?;
            output::line(&format!("Deleted {slug}."))
        }
    }
}
