//! `dockcast demo`: a server with something in it, loaded through its own API.

mod feed;
mod simulated;

use anyhow::{Result, ensure};
use clap::Args;

use super::{
    adapt, client,
    client::Client,
    forecast,
    forecast::{Forecast, Horizon},
    import,
    import::Import,
    output, serve,
};
use crate::{
    api::systems::System,
    jobs::feeds::Source,
    server::{
        Server,
        config::{Config, Duty},
        keys,
    },
};

#[derive(Args)]
pub struct Demo {
    /// Your own trip files, folders or URLs [default: a simulated city; with --gbfs URL, that feed]
    #[arg(requires = "timezone")]
    files: Vec<String>,
    /// The IANA time zone of the files or the feed, such as America/New_York [default: the feed's own]
    #[arg(long)]
    timezone: Option<String>,
    /// The system to load into [default: demo; with files, city; with --gbfs URL, the feed's system_id]
    #[arg(long)]
    system: Option<String>,
    /// How many stations the simulated city has
    #[arg(long, default_value_t = 72, value_parser = clap::value_parser!(u16).range(1..=2500))]
    stations: u16,
    #[command(flatten)]
    config: Config,
}

/// What the demo shows.
enum Subject {
    Simulation { slug: String, stations: usize },
    Files { slug: String, import: Import },
    Feed(feed::Feed),
}

impl Subject {
    /// `source` is the feed that was given as a URL alone.
    fn of(demo: Demo, source: Option<Source>) -> Result<Self> {
        let Demo { files, timezone, system, stations, config } = demo;
        if let Some(source) = source {
            ensure!(files.is_empty(), "with files, name the feed's system: --gbfs city=DISCOVERY_URL");
            return Ok(Self::Feed(feed::Feed { source, system, timezone }));
        }
        if !files.is_empty() {
            let import = Import { inputs: files, timezone, ..Default::default() };
            return Ok(Self::Files { slug: system.unwrap_or("city".into()), import });
        }
        ensure!(timezone.is_none(), "--timezone is for files or --gbfs URL; the simulated city has its own");
        let slug = system.unwrap_or("demo".into());
        ensure!(
            !config.feeds.has_gbfs_for(&slug),
            "{slug} is the simulated city, which takes no feed; give --gbfs the URL alone"
        );
        Ok(Self::Simulation { slug, stations: stations.into() })
    }
}

pub async fn run(mut demo: Demo) -> Result<()> {
    serve::start_logging(&demo.config, "warn,sqlx=error")?;
    let (stopped, key) = (serve::stop_signal()?, keys::new_secret()?);
    let source = demo.config.feeds.take_unnamed(demo.system.as_deref())?;
    let config = Config { role: Duty::All, ..demo.config.clone() };
    let subject = Subject::of(demo, source)?;
    let server = Server::start(config, Some(("the demo", &key))).await?;
    let outcome = tokio::select! {
        () = stopped => Ok(()),
        outcome = load_and_serve(subject, &server, &key) => outcome,
    };
    server.stop().await;
    outcome
}

async fn load_and_serve(subject: Subject, server: &Server, key: &str) -> Result<()> {
    let mut client = Client::to(server.url.parse()?, key.into())?;
    let print_links = |slug: &str| {
        let url = &server.url;
        output::line(&format!(
            "\nDashboard: {url}/#key={key}&system={slug}\nAPI docs:  {url}/docs\nCtrl-C stops the server, and that key with it."
        ))
    };
    match subject {
        Subject::Feed(feed) => return feed.follow(&server.app, client, print_links).await,
        Subject::Simulation { slug, stations } => {
            client.system = Some(slug);
            simulated::load(&client, stations).await?;
        }
        Subject::Files { slug, import } => {
            client.system = Some(slug);
            import::run(&client, import).await?;
            adapt::run(&client, Default::default()).await?;
        }
    }
    output::line("")?;
    let horizon = Horizon { hours: Some(6), ..Default::default() };
    forecast::run(&client, Forecast { horizon, ..Default::default() }).await?;
    print_links(&client.slug().await?)?;
    std::future::pending().await
}

/// The client's system, if an earlier run or the operator has made it.
async fn existing_system(client: &Client) -> Result<Option<System>> {
    if !client.slugs().await?.contains(&client.slug().await?) {
        return Ok(None);
    }
    client::json(client.get(&[]).await?).await.map(Some)
}
