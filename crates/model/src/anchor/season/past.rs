//! Prepares the years' hourly totals for the seasons: takes out the calendar, the weather and wild counts.

use super::{
    climate_normal::{ClimateNormal, NormalWeather},
    cycle::Climate,
    days::DayTotal,
};
use crate::{
    anchor::{
        shares::state::is_known,
        total::{filter::TotalFilter, weather::WeatherState},
    },
    data::{Covariates, Dataset},
};

/// An hour counts for no more than this many times what the weeks around it lead one to expect, plus this many trips.
const MOST_EXCESS: (f64, f64) = (5.0, 30.0);
/// The days of those weeks.
const BLOCK_DAYS: i32 = 21;

/// One past hour of a system.
pub struct PastHour<'a> {
    pub covariates: &'a Covariates,
    pub trips: f64,
    pub stations: f64,
    /// The factor by which its own weather changes its trips, beyond what is normal.
    pub weather: f64,
    has_weather: bool,
    /// The trips that its calendar and weather would bring, in usual days.
    activity: f64,
    /// The mean warmth of the last days; NaN where unknown.
    warmth: f64,
}

/// The years, by the hour and by the day.
pub struct Past<'a> {
    pub hours: Vec<PastHour<'a>>,
    pub days: Vec<DayTotal>,
    pub weather: NormalWeather,
}

impl<'a> Past<'a> {
    /// `departures` is the hourly filter whose calendar and weather effects are taken out.
    pub fn read(dataset: &'a Dataset, climate: Climate, departures: &TotalFilter) -> Self {
        let mut weather = WeatherState::default();
        // The season's warmth stays in, as the daily filter has its own account of it.
        let any_hour = weather.clone().step(&Covariates::of_plain_week(0));
        let (usual_day, scale) = (24.0 * departures.usual_week(&any_hour).mean, stations_scale(dataset));
        let hours = dataset.years.hours.iter().map(|hour| {
            let covariates = &hour.covariates;
            let conditions = weather.step(covariates).without_season();
            let (rate, effect) = departures.usual_rate(covariates, &conditions);
            PastHour {
                covariates,
                trips: hour.departures.into(),
                stations: scale * f64::from(hour.stations),
                weather: effect,
                has_weather: conditions.known,
                activity: rate * effect / usual_day,
                warmth: weather.recent_warmth(covariates).unwrap_or(f64::NAN),
            }
        });
        let mut hours: Vec<_> = hours.collect();
        let mut normal = NormalWeather {
            warmth: None,
            factor: ClimateNormal::of_weather_factor(climate, &weather_factors(&hours)),
        };
        for hour in &mut hours {
            let factor = normal.factor_on(climate, hour.covariates.day, hour.has_weather);
            (hour.weather, hour.activity) = (hour.weather / factor, hour.activity / factor);
        }
        hours
            .chunk_by_mut(|one, other| one.covariates.day / BLOCK_DAYS == other.covariates.day / BLOCK_DAYS)
            .for_each(cap_wild_hours);

        let warmths = days(&hours, |hour| hour.warmth).map(|day| (day.day, day.unusual_warmth));
        normal.warmth = ClimateNormal::of_warmth(
            climate,
            &warmths.filter(|(_, warmth)| warmth.is_finite()).collect::<Vec<_>>(),
        );
        let unusual = |hour: &PastHour| {
            let normal = normal.warmth.filter(|_| hour.warmth.is_finite());
            normal.map_or(0.0, |normal| hour.warmth - normal.on(climate, hour.covariates.day))
        };
        Self { days: days(&hours, unusual).collect(), hours, weather: normal }
    }
}

/// Each day whose weather is mostly known, with the factor by which that changed its trips.
fn weather_factors(hours: &[PastHour]) -> Vec<(i32, f64)> {
    let factor = |hours: &[PastHour]| {
        let known = hours.iter().filter(|hour| hour.has_weather);
        let (with, without) = known
            .fold((0.0, 0.0), |sums, hour| (sums.0 + hour.activity, sums.1 + hour.activity / hour.weather));
        (without > 0.5).then(|| (hours[0].covariates.day, with / without))
    };
    hours.chunk_by(|one, other| one.covariates.day == other.covariates.day).filter_map(factor).collect()
}

/// Adds hours up to days, each with the `warmth` of its last hour.
fn days(hours: &[PastHour], warmth: impl Fn(&PastHour) -> f64) -> impl Iterator<Item = DayTotal> {
    let mut today = DayTotal::default();
    hours.iter().flat_map(move |hour| {
        let total = DayTotal {
            day: hour.covariates.day,
            trips: hour.trips,
            activity: hour.activity,
            station_days: hour.activity * hour.stations,
            unusual_warmth: warmth(hour),
        };
        today.add(hour.covariates, total)
    })
}

/// The running state screens each station's counts for faults. Totals cannot be screened so, and are only capped.
fn cap_wild_hours(hours: &mut [PastHour]) {
    let mut levels: Vec<f64> = days(hours, |_| 0.0).map(|day| day.trips / day.activity).collect();
    levels.sort_by(f64::total_cmp);
    let Some(level) = levels.get(levels.len() / 2) else { return };
    for hour in hours {
        hour.trips = hour.trips.min(MOST_EXCESS.0 * level * hour.activity + MOST_EXCESS.1);
    }
}

/// The stations that report in the target, over those that the years give for the same hours. The running state
/// counts the former, so the years are brought to their scale.
fn stations_scale(dataset: &Dataset) -> f64 {
    let (target, hours, mut sums) = (&dataset.target, &dataset.years.hours, (0.0, 0.0));
    for (covariates, counts) in target.covariates.iter().zip(target.departures.rows()) {
        let reporting = counts.iter().filter(|&&count| is_known(count)).count();
        let found = hours.binary_search_by_key(&covariates.hour, |hour| hour.covariates.hour);
        if let (Ok(index), 1..) = (found, reporting) {
            sums = (sums.0 + reporting as f64, sums.1 + f64::from(hours[index].stations));
        }
    }
    if sums.1 > 0.0 { sums.0 / sums.1 } else { 1.0 }
}
