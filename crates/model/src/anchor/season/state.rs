//! The seasons at work: they take in each day's total, and move a forecast's rate as its lead grows.

use std::sync::Arc;

use dockcast_domain::time::Hour;

use super::{
    climate_normal::{ClimateNormal, NormalWeather},
    days::DayTotal,
    filter::{DailyFilter, DayForecast},
    nodes::Nodes,
    reversion::{Reversion, passing},
    shape::SeasonalShape,
    stations::StationSeasons,
};
use crate::{
    anchor::{
        calendar::{self, SLOTS},
        total::{
            filter::{Rate, TotalFilter, UsualWeek},
            weather::{WeatherCovariates, WeatherState},
        },
    },
    data::Covariates,
};

/// The time constant with which unusual warmth is forgotten once temperatures stop, in hours.
const WARMTH_MEMORY: f64 = 96.0;
/// The share of the sums behind a station's mean weight that is kept each hour: a half-life of two days.
const WEIGHT_KEPT: f64 = 0.9857;

/// The lead from which the daily filter takes the level over from the hourly one, and the time constant, in hours.
const HANDOVER_STARTS: f64 = 20.0;
const HANDOVER: f64 = 40.0;
const SHAPE: Reversion = Reversion { most: 0.8, half_way: 3.0, memory: 14.0, recurring: 0.6 };
/// The pull toward the long-run shape at a time of year that no earlier year shows, as a share of the full pull.
const LONG_RUN_TRUST: f64 = 0.4;
/// Both filters say how much a far hour's own weather adds to its variance. This is the hourly one's weight in their mean.
const HOURLY_SHARE: f64 = 0.6;

/// The share of the daily filter's variance, up to a half, that is added to the log of its forecast. That makes the
/// filter's own figure the median of a month's range.
const MEAN_CORRECTION: f64 = 0.25;
/// With this much evidence, an earlier year has about two weeks at that time of year.
const SEEN_EVIDENCE: f64 = 0.6;

/// What an adaptation found normal for each time of year. It does not change.
#[derive(Clone, Debug)]
pub struct Normals {
    pub nodes: Nodes,
    pub weather: NormalWeather,
    pub shape: SeasonalShape,
    /// One for each flow.
    pub stations: Vec<StationSeasons>,
}

/// The running state of the yearly cycle. It follows departures, and serves both flows.
#[derive(Clone, Debug)]
pub struct Seasons {
    pub filter: DailyFilter,
    pub normals: Arc<Normals>,
    today: DayTotal,
    /// The hourly anchor's trips in a usual day, as of the start of `today`, for each unit of weight.
    usual_day: f64,
    /// Decayed sums of the reporting stations' weights, and of their number.
    weights: (f64, f64),
    /// The last hour with a temperature, and how far the days up to it were warmer than is normal.
    warmth: Option<(Hour, f64)>,
}

/// An hour's departures, as the seasons see them.
pub struct Observed {
    pub trips: f64,
    /// The sum of the weights of the stations that reported, and their number.
    pub exposure: f64,
    pub stations: f64,
}

/// What the seasons say of one coming day.
#[derive(Clone, Copy)]
pub struct DayAhead {
    pub day: i32,
    forecast: DayForecast,
    /// The running anchor's week, without the season's warmth.
    week: UsualWeek,
    /// The log of what the season does to each slot's share of the week.
    shape: [f64; SLOTS],
}

impl Seasons {
    pub fn new(filter: DailyFilter, normals: Arc<Normals>) -> Self {
        Self {
            filter,
            normals,
            today: DayTotal::default(),
            usual_day: 1.0,
            weights: (0.0, 0.0),
            warmth: None,
        }
    }

    /// The same, for other stations: `columns` gives each one's old column, if it has one.
    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        let Normals { nodes, weather, shape, stations } = &*self.normals;
        let stations = stations.iter().map(|flow| flow.reindexed(columns)).collect();
        Self::new(
            self.filter.clone(),
            Arc::new(Normals { nodes: *nodes, weather: *weather, shape: shape.clone(), stations }),
        )
    }

    /// The same climate, with nothing seen or learnt.
    pub fn blank(&self, stations: usize) -> Self {
        Self::unlearnt(
            DailyFilter::new(self.filter.climate, self.filter.scales),
            self.normals.stations.len(),
            stations,
        )
    }

    /// Seasons that know no normals.
    pub fn unlearnt(filter: DailyFilter, flows: usize, stations: usize) -> Self {
        let stations = vec![StationSeasons::new(stations); flows];
        let normals = Normals {
            nodes: Nodes::default(),
            weather: NormalWeather::default(),
            shape: SeasonalShape::default(),
            stations,
        };
        Self::new(filter, Arc::new(normals))
    }

    pub fn is_valid(&self) -> bool {
        let Normals { nodes, weather, shape, stations } = &*self.normals;
        let is_day = |day: i32| (0..100_000).contains(&day);
        self.filter.is_valid()
            && is_day(nodes.fitted_on)
            && self.filter.day.is_none_or(is_day)
            && [weather.warmth, weather.factor].iter().flatten().all(ClimateNormal::is_valid)
            && shape.is_valid()
            && stations.iter().all(StationSeasons::is_valid)
    }

    /// Takes in an hour's temperature, once `weather` has stepped to it.
    pub fn feel(&mut self, covariates: &Covariates, weather: &WeatherState) {
        if let Some((recent, normal)) = weather.recent_warmth(covariates).zip(self.normals.weather.warmth) {
            self.warmth = Some((covariates.hour, recent - normal.on(self.filter.climate, covariates.day)));
        }
    }

    /// Takes in an hour's departures, after `total` has.
    pub fn observe(
        &mut self,
        covariates: &Covariates,
        weather: &WeatherCovariates,
        total: &TotalFilter,
        hour: &Observed,
    ) {
        let weather = weather.without_season();
        if self.today.day != covariates.day {
            self.usual_day = 24.0 * total.usual_week(&weather).mean / total.level().exp();
        }
        if total.jump != 0.0 {
            self.filter.expect_jump(covariates.day, total.jump);
        }
        let (rate, effect) = total.usual_rate(covariates, &weather);
        let activity =
            rate * effect / self.normal_factor(covariates, &weather) / total.level().exp() / self.usual_day;
        let hour_total = DayTotal {
            day: covariates.day,
            trips: hour.trips,
            activity,
            station_days: activity * hour.stations,
            unusual_warmth: self.unusual_warmth(covariates).0,
        };
        for day in self.today.add(covariates, hour_total) {
            self.filter.observe(&day);
        }
        self.weights =
            (self.weights.0 * WEIGHT_KEPT + hour.exposure, self.weights.1 * WEIGHT_KEPT + hour.stations);
    }

    /// Whether the fit had an earlier year's counts from around a day's date.
    pub fn has_earlier_year(&self, day: i32) -> bool {
        self.normals.shape.evidence_on(self.normals.nodes, day.into()) >= SEEN_EVIDENCE
    }

    /// Whether a day has shown the level, and an hour the stations' weights.
    pub fn can_forecast(&self) -> bool {
        self.filter.day.is_some() && self.weights.0 > 0.0
    }

    /// What the seasons say of the day of `covariates`, which lies `lead` hours after the last count.
    pub fn day_ahead(&self, covariates: &Covariates, week: UsualWeek, lead: f32) -> Option<DayAhead> {
        let forecast = self.filter.forecast(covariates.day).filter(|_| self.can_forecast())?;
        let (Normals { nodes, shape, .. }, day, lead) =
            (&*self.normals, f64::from(covariates.day), f64::from(lead) / 24.0);
        let [then, now] = [day, day - lead - SHAPE.memory].map(|day| shape.on(*nodes, day));
        let evidence = shape.evidence_on(*nodes, day);
        // A model that was given no years has no normal shape to revert to.
        let trust =
            if then == [0.0; SLOTS] { 0.0 } else { LONG_RUN_TRUST + (1.0 - LONG_RUN_TRUST) * evidence };
        let pull = trust * SHAPE.pull(lead);
        let mut shape: [f64; SLOTS] = std::array::from_fn(|slot| {
            let gap = then[slot] - (week.slots[slot] / week.mean).ln();
            pull * f64::from(passing(gap as f32)) + (1.0 - pull) * SHAPE.recurring * (then[slot] - now[slot])
        });
        let moved = calendar::weekly_mean(&std::array::from_fn(|slot| week.slots[slot] * shape[slot].exp()))
            / week.mean;
        shape.iter_mut().for_each(|share| *share -= moved.ln());
        Some(DayAhead { day: covariates.day, forecast, week, shape })
    }

    /// The factor on the hourly filter's rate for an hour of `ahead`, and the variance of that rate's log.
    /// `seasonal` is the log of what the hourly filter adds for weather that is part of the season.
    pub fn adjust(
        &self,
        ahead: &DayAhead,
        covariates: &Covariates,
        rate: &Rate,
        seasonal: f64,
        lead: f32,
    ) -> (f64, f64) {
        let DayAhead { forecast, week, shape, .. } = ahead;
        let share = 1.0 - ((HANDOVER_STARTS - f64::from(lead)).min(0.0) / HANDOVER).exp();
        let (unusual, known) = self.unusual_warmth(covariates);
        let per_weight =
            forecast.log_trips + forecast.warmth_effect * unusual - (self.weights.0 / self.weights.1).ln();
        let correction = MEAN_CORRECTION * forecast.variance.min(0.5) - rate.mean_correction;
        let level = per_weight - (24.0 * week.mean).ln() - seasonal + correction;
        let unknown_warmth = if self.normals.weather.warmth.is_some() {
            (1.0 - known * known) * forecast.warmth_variance()
        } else {
            0.0
        };
        let variance = HOURLY_SHARE * (rate.log_variance - rate.level_variance)
            + (1.0 - HOURLY_SHARE) * forecast.noise
            + forecast.variance
            + unknown_warmth;
        let factor = (share * (level + shape[calendar::slot(covariates)])).exp();
        (factor, (1.0 - share) * rate.log_variance + share * variance)
    }

    /// The part of an hour's weather factor that is normal for the time of year.
    pub fn normal_factor(&self, covariates: &Covariates, weather: &WeatherCovariates) -> f64 {
        self.normals.weather.factor_on(self.filter.climate, covariates.day, weather.known)
    }

    /// How far the days up to an hour are warmer than is normal, and how much of that is known, from 0 to 1.
    fn unusual_warmth(&self, covariates: &Covariates) -> (f64, f64) {
        self.warmth.map_or((0.0, 0.0), |(hour, unusual)| {
            let known = (-f64::from(covariates.hour.abs_diff(hour)) / WARMTH_MEMORY).exp();
            (known * unusual, known)
        })
    }
}
