//! The entries of a model of preset `full`.

use std::sync::Arc;

use dockcast_domain::{
    stations::{MOST_STATIONS, Remembered},
    time::Hour,
};

use super::{
    archive::{Archive, Result},
    feed, learners, seasons,
};
use crate::{
    anchor::{
        shares::{counts::CountTable, profile::Smoothing, state::Shares},
        total::{
            dynamics::Dynamics,
            filter::TotalFilter,
            kalman::Gaussian,
            states::BLOCKS,
            weather::{Warmth, WeatherState},
        },
    },
    error::ModelError,
    full::{forecast::FlowPredictor, model::FullModel},
    opening_hours::OpeningHours,
    predictor::{
        features::{DISPERSION_NAMES, FEATURES, NAMES},
        flow::FlowState,
        residuals::SMOOTHERS,
    },
};

/// Overwrites a neutral model with what is stored, and validates it.
pub fn read(parts: &mut [Archive; 3], flows: usize) -> Result<FullModel> {
    let mut model = FullModel::unfitted(flows);
    exchange(parts, &mut model)?;
    if !model.is_valid() {
        return Err(ModelError::Artifact("a setting or a state lies outside its range".into()));
    }
    Ok(model)
}

pub fn exchange([anchor, transport, predictor]: &mut [Archive; 3], model: &mut FullModel) -> Result {
    stations(anchor, &mut model.stations)?;
    weather(anchor, &mut model.prior.weather)?;
    anchor.flows(&mut model.prior.flows, |archive, state| flow(archive, state, model.stations.len()))?;
    seasons::exchange(anchor, &mut model.seasons, model.prior.flows.len(), model.stations.len())?;
    transport.flows(&mut model.mappings, learners::mapping)?;

    let predictors = Arc::make_mut(&mut model.predictors);
    let mut anchor_only = u8::from(predictors.anchor_only);
    predictor.value("anchor_only", &mut anchor_only)?;
    predictors.anchor_only = anchor_only != 0;
    feed::exchange(predictor, &mut predictors.feed)?;
    predictor.flows(&mut predictors.flows, |archive, FlowPredictor { correction, dispersion }| {
        let features = archive.names("correction/features", &NAMES)?;
        learners::coefficients(archive, "correction/coefficients", &features, &mut correction.coefficients)?;
        learners::trees(archive, "correction/trees", &features, FEATURES, &mut correction.trees)?;
        let entries = ["dispersion/covariates", "dispersion/coefficients"];
        learners::regression(archive, entries, &DISPERSION_NAMES, &mut dispersion.coefficients)
    })
}

fn stations(archive: &mut Archive, stations: &mut Vec<Remembered>) -> Result {
    if let Some(ids) =
        archive.exchange("stations/ids", || stations.iter().map(|station| station.ids.clone()).collect())?
    {
        if ids.len() > MOST_STATIONS {
            return Err(archive.refusal("stations/ids", &format!("has more than {MOST_STATIONS} stations")));
        }
        *stations = ids.into_iter().map(|ids| Remembered { ids, position: None }).collect();
    }
    let own = || stations.iter().map(|station| station.position.map_or(Vec::new(), Vec::from)).collect();
    let Some(positions) = archive.exchange("stations/positions", own)? else { return Ok(()) };
    if positions.len() != stations.len() || positions.iter().any(|row| ![0, 2].contains(&row.len())) {
        return Err(archive.misshapen("stations/positions"));
    }
    stations.iter_mut().zip(positions).for_each(|(station, row)| station.position = row.try_into().ok());
    Ok(())
}

fn weather(archive: &mut Archive, weather: &mut WeatherState) -> Result {
    hour(archive, "weather/last_hour", &mut weather.last_hour)?;
    archive.value("weather/wet_streets", &mut weather.wet_streets)?;
    archive.value("weather/wet_spell", &mut weather.wet_spell)?;
    archive.value("weather/snow", &mut weather.snow)?;
    let warmth =
        archive.optional("weather/warmth", weather.warmth.map(|warmth| [warmth.first, warmth.recent]))?;
    weather.warmth = warmth.map(|[first, recent]| Warmth { first, recent });
    Ok(())
}

fn flow(archive: &mut Archive, flow: &mut FlowState, stations: usize) -> Result {
    dynamics(archive, &mut flow.total.dynamics)?;
    smoothing(archive, &mut flow.shares.profiles.smoothing)?;
    if archive.is_reading {
        // The neutral state depends on the settings just read.
        *flow = flow.blank(stations);
    }
    total(archive, &mut flow.total)?;
    shares(archive, &mut flow.shares)?;
    for (smoother, table) in SMOOTHERS.iter().zip(&mut flow.residuals.smoothers) {
        counts(archive, &format!("residuals/{}", smoother.name), table)?;
    }
    counts(archive, "residuals/responses", &mut flow.residuals.responses)?;
    hour(archive, "last_hour", &mut flow.last_hour)
}

fn dynamics(archive: &mut Archive, dynamics: &mut Dynamics) -> Result {
    for (name, value) in [
        ("overdispersion", &mut dynamics.overdispersion),
        ("observation_deviation", &mut dynamics.observation_deviation),
        ("level_deviation", &mut dynamics.level_deviation),
        ("shock_threshold", &mut dynamics.shock_threshold),
        ("process_noise_when_low", &mut dynamics.process_noise_when_low),
        ("process_noise_when_wet", &mut dynamics.process_noise_when_wet),
        ("process_noise_with_weather", &mut dynamics.process_noise_with_weather),
        ("shape_daily", &mut dynamics.shape_daily),
        ("shape_yearly", &mut dynamics.shape_yearly),
        ("shape_roughness", &mut dynamics.shape_roughness),
        ("weekday_deviation", &mut dynamics.weekday_deviation),
        ("weekday_off_deviation", &mut dynamics.weekday_off_deviation),
        ("weather_deviation", &mut dynamics.weather_deviation),
        ("mean_correction", &mut dynamics.mean_correction),
    ] {
        archive.value(&format!("dynamics/{name}"), value)?;
    }
    for (name, processes) in [
        ("ar1", &mut dynamics.ar1[..]),
        ("today", std::slice::from_mut(&mut dynamics.today)),
        ("today_off", std::slice::from_mut(&mut dynamics.today_off)),
        ("days_off", std::slice::from_mut(&mut dynamics.days_off)),
        ("day_parts", std::slice::from_mut(&mut dynamics.day_parts)),
    ] {
        let values =
            processes.iter_mut().flat_map(|process| [&mut process.deviation, &mut process.time_constant]);
        archive.list(&format!("dynamics/{name}"), values)?;
    }
    archive.list("dynamics/shock_variance_below", &mut dynamics.shock_variance_below)?;
    archive.list("dynamics/shock_variance_above", &mut dynamics.shock_variance_above)?;
    archive.list("dynamics/weather_effects", &mut dynamics.weather_effects)?;
    archive.values("dynamics/sensitivity", dynamics.sensitivity.as_flattened_mut())
}

fn smoothing(archive: &mut Archive, smoothing: &mut Smoothing) -> Result {
    [
        ("level_half_life", &mut smoothing.level_half_life),
        ("level_prior", &mut smoothing.level_prior),
        ("profile_half_life", &mut smoothing.profile_half_life),
        ("slot_prior", &mut smoothing.slot_prior),
        ("surroundings_prior", &mut smoothing.surroundings_prior),
        ("two_hours_apart", &mut smoothing.two_hours_apart),
        ("counterpart", &mut smoothing.counterpart),
        ("level_carried", &mut smoothing.level_carried),
        ("profile_carried", &mut smoothing.profile_carried),
    ]
    .into_iter()
    .try_for_each(|(name, value)| archive.value(&format!("smoothing/{name}"), value))
}

fn total(archive: &mut Archive, filter: &mut TotalFilter) -> Result {
    filter_state(archive, &mut filter.state)?;
    counts(archive, "total/slot_averages", &mut filter.fallback.trips)?;
    let OpeningHours { by_hour_of_week, by_hour_of_day } = &mut filter.shut.opening_hours;
    if archive.is_reading {
        // A model that has not stored its opening hours is taken to have had trips in every hour.
        by_hour_of_week.fill(0);
    }
    archive.values("total/silent_weeks", by_hour_of_week)?;
    archive.values("total/silent_days", by_hour_of_day)?;
    filter.clock = archive.optional("total/clock", filter.clock.map(<[i32; 2]>::from))?.map(Into::into);
    archive.value("total/innovation", &mut filter.innovation)
}

/// States that are not stored keep their prior, and are uncorrelated with those that are.
fn filter_state(archive: &mut Archive, state: &mut Gaussian) -> Result {
    let blocks = archive.names("total/blocks", &BLOCKS.map(|block| block.name))?;
    let own = || BLOCKS.iter().map(|block| block.states().map(|index| state.mean[index]).collect()).collect();
    let means = archive.exchange::<f64>("total/mean", own)?.unwrap_or_default();
    let covariance = archive.matrix("total/covariance", &state.covariance)?.unwrap_or_default();

    let stored_blocks = blocks.iter().zip(&means);
    let indices: Vec<usize> =
        stored_blocks.flat_map(|(&block, means)| BLOCKS[block].states().take(means.len())).collect();
    let fits = blocks.len() == means.len() && indices.len() == means.concat().len();
    if !fits || covariance.dim() != (indices.len(), indices.len()) {
        return Err(archive.misshapen("total"));
    }
    for (&index, mean) in indices.iter().zip(means.concat()) {
        state.mean[index] = mean;
        state.covariance.row_mut(index).fill(0.0);
        state.covariance.column_mut(index).fill(0.0);
    }
    for ((row, column), &value) in covariance.indexed_iter() {
        state.covariance[[indices[row], indices[column]]] = value;
    }
    Ok(())
}

fn shares(archive: &mut Archive, shares: &mut Shares) -> Result {
    counts(archive, "shares/levels", &mut shares.profiles.levels)?;
    archive.table("shares/prior_levels", shares.profiles.prior_levels.rows_mut())?;
    counts(archive, "shares/slots", &mut shares.profiles.slots)?;
    archive.value("shares/fault_rate", &mut shares.outliers.fault_rate)?;
    archive.table("shares/excess_trips", shares.outliers.excess_trips.rows_mut())?;
    hour(archive, "shares/last_hour", &mut shares.last_hour)
}

fn counts(archive: &mut Archive, name: &str, table: &mut CountTable) -> Result {
    let rows = table.rows_mut().into_iter();
    archive.table(
        name,
        rows.map(|row| row.into_iter().flat_map(|sums| [&mut sums.observed, &mut sums.expected])),
    )
}

fn hour(archive: &mut Archive, name: &str, hour: &mut Option<Hour>) -> Result {
    *hour = archive.optional(name, hour.map(|hour| [hour]))?.map(|[hour]| hour);
    Ok(())
}
