//! The entries of the yearly cycle. A model that was stored without them has none.

use std::sync::Arc;

use super::archive::{Archive, Result};
use crate::anchor::season::{
    climate_normal::{ClimateNormal, NormalWeather},
    cycle::Climate,
    dynamics::Scales,
    filter::DailyFilter,
    state::{Normals, Seasons},
};

pub fn exchange(
    archive: &mut Archive,
    seasons: &mut Option<Seasons>,
    flows: usize,
    stations: usize,
) -> Result {
    let own = seasons.as_ref().map(|seasons| &seasons.filter);
    let scales = own.map(|own| own.scales.to_array());
    let Some(scales) = archive.optional("seasons/scales", scales)? else { return Ok(()) };
    let latitude = archive.optional("seasons/latitude", own.and_then(|own| Some([own.climate.latitude?])))?;
    let seasons = seasons.get_or_insert_with(|| {
        let climate = Climate { latitude: latitude.map(|[latitude]| latitude) };
        Seasons::unlearnt(DailyFilter::new(climate, Scales::from_array(scales)), flows, stations)
    });
    filter(archive, &mut seasons.filter)?;
    normals(archive, Arc::make_mut(&mut seasons.normals))
}

fn filter(archive: &mut Archive, filter: &mut DailyFilter) -> Result {
    archive.values("seasons/mean", &mut filter.state.mean)?;
    archive.table("seasons/covariance", filter.state.covariance.rows_mut())?;
    filter.day = archive.optional("seasons/day", filter.day.map(|day| [day]))?.map(|[day]| day);
    archive.value("seasons/log_stations", &mut filter.log_stations)?;
    archive.value("seasons/recent_error", &mut filter.recent_error)
}

fn normals(archive: &mut Archive, normals: &mut Normals) -> Result {
    archive.value("seasons/fitted_on", &mut normals.nodes.fitted_on)?;
    let NormalWeather { warmth, factor } = &mut normals.weather;
    for (name, normal) in [("seasons/warmth", warmth), ("seasons/weather_factor", factor)] {
        let stored = archive.optional(name, normal.map(|normal| normal.coefficients))?;
        *normal = stored.map(|coefficients| ClimateNormal { coefficients });
    }
    archive.table("seasons/shape", normals.shape.log_shares.rows_mut())?;
    archive.values("seasons/shape_evidence", &mut normals.shape.evidence)?;
    archive.flows(&mut normals.stations, |archive, stations| {
        archive.table("seasons/levels", stations.levels.rows_mut())?;
        archive.table("seasons/profiles", stations.profiles.rows_mut())?;
        archive.table("seasons/seasonal_levels", stations.seasonal_levels.rows_mut())?;
        archive.table("seasons/seasonal_profiles", stations.seasonal_profiles.rows_mut())
    })
}
