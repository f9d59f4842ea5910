//! The options that `adapt` and `evaluate` share.

use anyhow::{Context, Result, anyhow};
use clap::Args;
use dockcast_domain::time::WindowRequest;
use dockcast_model::{Preset, Tuning};
use serde_json::Value;

#[derive(Args, Default)]
pub struct Fit {
    /// The earlier year, as FROM..TO or a month such as 2024-03 [default: the target's season]
    #[arg(long, value_parser = window)]
    pub source: Option<WindowRequest>,
    /// The hours to adapt to, as FROM..TO or a month [default: the newest four weeks]
    #[arg(long, value_parser = window)]
    pub target: Option<WindowRequest>,
    /// full or paper [default: full]
    #[arg(long, value_parser = |text: &str| text.parse::<Preset>().map_err(|cause| anyhow!("{cause}")))]
    pub preset: Option<Preset>,
    /// Change a setting, as in kept_mass=0.9
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl Fit {
    pub fn tuning(&self) -> Result<Option<Tuning>> {
        let setting = |text: &String| {
            let (name, value) = text.split_once('=').context("write --set as NAME=VALUE")?;
            Ok((
                name.replace('-', "_"),
                Value::Number(value.parse().with_context(|| format!("{value:?} is not a number"))?),
            ))
        };
        let settings = self.set.iter().map(setting).collect::<Result<serde_json::Map<_, _>>>()?;
        Ok((!settings.is_empty()).then(|| serde_json::from_value(settings.into())).transpose()?)
    }
}

pub fn window(text: &str) -> Result<WindowRequest> {
    if let Some((from, to)) = text.split_once("..") {
        return Ok(WindowRequest { from: from.into(), to: to.into() });
    }
    let first: jiff::civil::Date =
        format!("{text}-01").parse().ok().context("write it as 2025-03-01..2025-03-08, or 2025-03")?;
    Ok(WindowRequest { from: first.to_string(), to: first.last_of_month().tomorrow()?.to_string() })
}
