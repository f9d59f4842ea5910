//! `dockcast models` and `dockcast monitor`.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use dockcast_domain::notes::{LISTED, cap};
use dockcast_model::{Report, feed::RiskScores, report::Shift};
use reqwest::Method;

use super::{
    client,
    client::{Client, Format},
    import, output,
};
use crate::api::{
    models::Model,
    monitoring::{MonitoredDay, Monitoring},
    promotions::{Promotion, PromotionRequest, RollbackRequest},
};

#[derive(Subcommand)]
pub enum Action {
    /// List the models, newest first
    List,
    /// Show a model, and its adaptation report
    Show { id: i64 },
    /// Make a model the champion
    Promote {
        id: i64,
        /// Refuse unless this model is still the champion
        #[arg(long, value_name = "ID")]
        expected_champion: Option<i64>,
    },
    /// Go back to the champion before
    Rollback {
        /// Refuse unless this model is still the champion
        #[arg(long, value_name = "ID")]
        expected_champion: Option<i64>,
    },
    /// List the changes of champion
    History,
    /// Delete a model that is not the champion
    Delete { id: i64 },
    /// Save a model as a new file
    Download { id: i64, file: PathBuf },
    /// Store a model that was downloaded
    Upload { file: PathBuf },
}

pub async fn run(client: &Client, action: Option<Action>) -> Result<()> {
    let switch = async |request| {
        let promotion: Promotion = client::json(request).await?;
        client.show(&promotion, |promotion| format!("Model {} is now the champion.", promotion.model))
    };
    match action.unwrap_or(Action::List) {
        Action::List => client.list(client.get(&["models"]).await?, 40).await,
        Action::Show { id } => show(client, &id.to_string()).await,
        Action::Promote { id, expected_champion } => {
            switch(
                client.post(&["promotions"]).await?.json(&PromotionRequest { model: id, expected_champion }),
            )
            .await
        }
        Action::Rollback { expected_champion } => {
            switch(client.post(&["rollback"]).await?.json(&RollbackRequest { expected_champion })).await
        }
        Action::History => client.list(client.get(&["promotions"]).await?, 40).await,
        Action::Delete { id } => {
            client::send(client.to_system(Method::DELETE, &["models", &id.to_string()]).await?).await?;
            output::line(&format!("Deleted model {id}."))
        }
        Action::Download { id, file } => {
            let bytes = client::send(client.get(&["models", &id.to_string(), "artifacts"]).await?)
                .await?
                .bytes()
                .await?;
            let saved = std::fs::File::create_new(&file).and_then(|mut file| file.write_all(&bytes));
            saved.with_context(|| format!("cannot write {}", file.display()))?;
            output::line(&format!("Saved model {id} as {}.", file.display()))
        }
        Action::Upload { file } => {
            let model: Model = import::upload(client.post(&["models"]).await?, &file, "model").await?;
            client.show(&model, |model| format!("Stored {}.", title(model)))
        }
    }
}

fn title(model: &Model) -> String {
    format!("model {}{}", model.id, if model.champion { ", the champion" } else { "" })
}

async fn show(client: &Client, id: &str) -> Result<()> {
    let model: Model = client::json(client.get(&["models", id]).await?).await?;
    let report: Report = client::json(client.get(&["models", id, "report"]).await?).await?;
    if client.format == Format::Json {
        return output::json(&serde_json::json!({ "model": model, "report": report }));
    }
    let (settings, source) = (&model.settings, model.source.as_ref().map_or("none".into(), output::window));
    output::line(&format!(
        "This is {}: {}, preset {}, seed {}",
        title(&model),
        settings.method,
        settings.preset,
        settings.seed
    ))?;
    output::line(&format!("Source {source}, target {}", output::window(&model.target)))?;
    if let Some(generator) = &report.generator {
        output::line(&format!(
            "Generator: MMD from {:.5} to {:.5}",
            generator.mmd_before, generator.mmd_after
        ))?;
    }
    if let Some(transport) = &report.transport {
        let days: Vec<_> = transport.trimmed_days.iter().map(|day| (day.share, day.date.as_str())).collect();
        let stations: Vec<_> = transport
            .trimmed_stations
            .iter()
            .map(|station| (station.share, station.station_id.as_str()))
            .collect();
        let [days, stations] = [days, stations].map(|mut parts| {
            parts.sort_by(|a, b| b.0.total_cmp(&a.0));
            parts.iter().take(3).map(|part| part.1).collect::<Vec<_>>().join(", ")
        });
        let (iterations, error, trimmed) =
            (transport.iterations, transport.marginal_error, 100.0 * transport.trimmed_mass);
        output::line(&format!(
            "Transport: {iterations} iterations, marginal error {error:.1e}, {trimmed:.0}% of the mass trimmed"
        ))?;
        if !days.is_empty() {
            output::line(&format!("Trimmed most: {days}; stations {stations}"))?;
        }
    }
    if let Some(shift) = &report.shift {
        print_like_dates(shift)?;
        let rows = shift
            .features
            .iter()
            .map(|moved| vec![moved.feature.clone(), format!("{:+.2}", moved.standardised_shift)]);
        output::line("")?;
        output::table(&["feature", "shift (deviations)"], &rows.collect::<Vec<_>>())?;
    }
    output::line(&format!("\n{}", report.stage_loss))?;
    let rows = report.stages.iter().map(|stage| vec![stage.stage.clone(), output::number(Some(stage.loss))]);
    output::table(&["stage", "loss"], &rows.collect::<Vec<_>>())
}

fn print_like_dates(shift: &Shift) -> Result<()> {
    let Some(dates) = &shift.dates else { return Ok(()) };
    output::line(&format!(
        "\nDepartures from {} to {}, against {} to {}:",
        dates.target_first, dates.target_last, dates.source_first, dates.source_last
    ))?;
    for (weekend, days) in [(false, "Working days"), (true, "Weekends")] {
        let hours = shift.hours.iter().filter(|hour| hour.weekend == weekend);
        let (before, after) = hours
            .fold((0.0, 0.0), |(before, after), hour| (before + hour.source_mean, after + hour.target_mean));
        if before > 0.0 {
            output::line(&format!("  {days}: {:+.1}%", 100.0 * (after / before - 1.0)))?;
        }
    }
    for (stations, change) in [(&shift.opened, "Opened"), (&shift.closed, "Closed")] {
        let mut ids: Vec<_> = stations.iter().map(|station| station.station_id.clone()).collect();
        cap(&mut ids, LISTED);
        if !ids.is_empty() {
            output::line(&format!("  {change}: {}", ids.join(", ")))?;
        }
    }
    Ok(())
}

pub async fn monitor(client: &Client) -> Result<()> {
    let request = client.get(&["monitoring"]).await?;
    if client.format != Format::Table {
        return client.list(request, usize::MAX).await;
    }
    let monitoring: Monitoring = client::json(request).await?;
    let row = |day: &MonitoredDay| {
        let [ours, usual] = [day.scores.pinball, day.baseline.pinball].map(output::number);
        vec![
            day.date.clone(),
            day.model.to_string(),
            ours,
            usual,
            output::percent(day.scores.bias),
            output::percent(day.scores.coverage),
        ]
    };
    let rows: Vec<_> = monitoring.days.iter().filter(|day| day.scores.count > 0).map(row).collect();
    if !rows.is_empty() {
        output::table(
            &["day", "model", "pinball", "baseline", "bias", "in 80% range"],
            &rows[rows.len().saturating_sub(14)..],
        )?;
    }
    let RiskScores { count, skill, calibration, .. } = monitoring.risks;
    if let Some((skill, gap)) = skill.zip(calibration) {
        output::line(&format!(
            "Of {count} chances of running empty or full, those of 10% or more were off by {:.1} points. Their skill is {skill:.2}.",
            100.0 * gap
        ))?;
    }
    if let Some((end, age)) = monitoring.data_ends.zip(monitoring.data_age_hours) {
        output::line(&format!("The data ends at {}, {age} hours ago.", output::short_time(&end.0)))?;
    }
    output::line(&monitoring.recommendation.reason)
}
