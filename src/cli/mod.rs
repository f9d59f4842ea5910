//! The command line. Apart from `serve`, `demo`, `backup` and `restore`, each command calls a running server over HTTP.

mod adapt;
mod backup;
mod choices;
mod client;
mod closures;
mod coverage;
mod demo;
mod evaluate;
mod fit;
mod forecast;
mod implausible;
mod import;
mod imports;
mod jobs;
mod keys;
mod lost;
mod models;
mod outlook;
mod output;
mod serve;
mod stations;
mod stock;
mod systems;
mod wait;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use client::{Client, Connection};

use crate::server::config::Config;

/// Hourly bike-share demand forecasts, re-adapted each year with Gen-ROTDA.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Start a server, load a simulated city or your own trip files, adapt, and keep serving
    Demo(demo::Demo),
    /// Run the API and the workers
    Serve(Config),
    /// Import files, folders or URLs: trips, records, weather, calendars, station lists, GBFS
    Import(Call<import::Import>),
    /// Fit a model; it becomes the champion if it is better, or as good with newer data
    Adapt(Call<adapt::Adapt>),
    /// Forecast one station, or all
    Forecast(Call<forecast::Forecast>),
    /// Forecast departures by month, up to a year ahead
    Outlook(Call<outlook::Outlook>),
    /// Show which stations may run empty or full, by the riders whom a visit would save
    Stock(Call<stock::Stock>),
    /// Estimate the riders who found no bike or no dock: how many, where and when
    Lost(Call<lost::Lost>),
    /// Backtest methods, or run one of the paper's experiments
    Evaluate(Call<evaluate::Evaluate>),
    /// Show live accuracy, and whether it is time to re-adapt
    Monitor(Connection),
    /// Show which days have data
    Coverage(Call<coverage::Coverage>),
    /// List and declare closures, of the system or of stations
    Closures(Manage<closures::Action>),
    /// List the hours that are held back as implausible, and confirm them as real
    Implausible(Manage<implausible::Action>),
    /// List, watch and cancel jobs
    Jobs(Manage<jobs::Action>),
    /// List, inspect, promote, roll back and move models
    Models(Manage<models::Action>),
    /// List and undo imports
    Imports(Manage<imports::Action>),
    /// List and merge stations
    Stations(Manage<stations::Action>),
    /// List, create and set up systems
    Systems(Manage<systems::Action>),
    /// List, create and revoke keys
    Keys(Manage<keys::Action>),
    /// Save the whole database as one file; servers may keep running
    Backup(backup::Backup),
    /// Make the database what a backup holds; no server may be running
    Restore(backup::Restore),
    /// Print the OpenAPI document
    Openapi,
}

#[derive(Args)]
struct Call<T: Args> {
    #[command(flatten)]
    options: T,
    #[command(flatten)]
    connection: Connection,
}

/// Without an action, it lists.
#[derive(Args)]
struct Manage<T: Subcommand> {
    #[command(subcommand)]
    action: Option<T>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run() -> Result<()> {
    match Command::parse() {
        Command::Demo(demo) => demo::run(demo).await,
        Command::Serve(config) => serve::run(config).await,
        Command::Import(call) => import::run(&Client::new(call.connection)?, call.options).await,
        Command::Adapt(call) => adapt::run(&Client::new(call.connection)?, call.options).await,
        Command::Forecast(call) => forecast::run(&Client::new(call.connection)?, call.options).await,
        Command::Outlook(call) => outlook::run(&Client::new(call.connection)?, call.options).await,
        Command::Stock(call) => stock::run(&Client::new(call.connection)?, call.options).await,
        Command::Lost(call) => lost::run(&Client::new(call.connection)?, call.options).await,
        Command::Evaluate(call) => evaluate::run(&Client::new(call.connection)?, call.options).await,
        Command::Monitor(connection) => models::monitor(&Client::new(connection)?).await,
        Command::Coverage(call) => coverage::run(&Client::new(call.connection)?, call.options).await,
        Command::Closures(call) => closures::run(&Client::new(call.connection)?, call.action).await,
        Command::Implausible(call) => implausible::run(&Client::new(call.connection)?, call.action).await,
        Command::Jobs(call) => jobs::run(&Client::new(call.connection)?, call.action).await,
        Command::Models(call) => models::run(&Client::new(call.connection)?, call.action).await,
        Command::Imports(call) => imports::run(&Client::new(call.connection)?, call.action).await,
        Command::Stations(call) => stations::run(&Client::new(call.connection)?, call.action).await,
        Command::Systems(call) => systems::run(&Client::new(call.connection)?, call.action).await,
        Command::Keys(call) => keys::run(&Client::new(call.connection)?, call.action).await,
        Command::Backup(options) => backup::save(options).await,
        Command::Restore(options) => backup::restore(options).await,
        Command::Openapi => output::raw(format!("{}\n", crate::api::openapi().to_pretty_json()?).as_bytes()),
    }
}
