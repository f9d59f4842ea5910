//! Each station's long-run level and profile, and how its share changes with the season: a park fills in summer,
//! and a campus empties.

use ndarray::Array2;

use super::{
    nodes::{NODES, Nodes, interpolate},
    reversion::{Reversion, passing},
};
use crate::{
    anchor::{
        calendar::{self, PARTS, SLOTS},
        shares::{counts, weights::StationWeights},
    },
    data::Covariates,
};

/// The parts of a workday, and those of a day off.
pub const DAY_PARTS: usize = 2 * PARTS;
/// A level's ups and downs last for weeks, while a profile's are mostly chance.
const LEVELS: Reversion = Reversion { most: 0.9, half_way: 14.0, memory: 14.0, recurring: 0.8 };
const PROFILES: Reversion = Reversion { most: 0.7, half_way: 4.0, memory: 35.0, recurring: 0.7 };
/// The time constant with which the season takes over from the last hours' own news, in days.
const ONSET: f64 = 1.5;
/// The time constant with which the long run grows stale as a model ages, in days.
const STALING: f64 = 300.0;

/// The tables of one flow. All but `levels` hold logs, and zero says nothing.
#[derive(Clone, Debug)]
pub struct StationSeasons {
    /// `[1, station]`: its long-run level; zero for a station that the sample lacks.
    pub levels: Array2<f32>,
    /// `[slot, station]`: its long-run profile.
    pub profiles: Array2<f32>,
    /// `[node, station]`: its level at that time of year, over its level in the months around.
    pub seasonal_levels: Array2<f32>,
    /// `[node × part of day, station]`: its profile at that time of year, over the long-run one.
    pub seasonal_profiles: Array2<f32>,
}

/// When an hour is, seen from a forecast's origin.
pub struct Ahead<'a> {
    pub nodes: Nodes,
    pub covariates: &'a Covariates,
    /// The days from the last count.
    pub lead: f64,
}

pub fn day_part(covariates: &Covariates) -> usize {
    PARTS * usize::from(calendar::is_day_off(covariates)) + calendar::part(covariates)
}

impl StationSeasons {
    pub fn new(stations: usize) -> Self {
        let [levels, profiles, seasonal_levels, seasonal_profiles] =
            [1, SLOTS, NODES, NODES * DAY_PARTS].map(|rows| Array2::zeros((rows, stations)));
        Self { levels, profiles, seasonal_levels, seasonal_profiles }
    }

    pub fn tables(&self) -> [&Array2<f32>; 4] {
        [&self.levels, &self.profiles, &self.seasonal_levels, &self.seasonal_profiles]
    }

    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        let [levels, profiles, seasonal_levels, seasonal_profiles] =
            self.tables().map(|table| counts::reindexed(table, columns));
        Self { levels, profiles, seasonal_levels, seasonal_profiles }
    }

    pub fn is_valid(&self) -> bool {
        let [levels, logs @ ..] = self.tables();
        levels.iter().all(|level| (0.0..1e9).contains(level))
            && logs.into_iter().flatten().all(|log| log.abs() < 20.0)
    }

    /// The factor on each of the `recent` weights. It moves them with the season and, as the lead grows, back toward
    /// what is normal, since most of a station's recent ups and downs pass.
    pub fn factors(&self, recent: &StationWeights, ahead: &Ahead) -> Vec<f32> {
        let Ahead { nodes, covariates, lead } = *ahead;
        let (day, slot, part) = (f64::from(covariates.day), calendar::slot(covariates), day_part(covariates));
        let then = nodes.around(day);
        let [level_origin, profile_origin] =
            [LEVELS, PROFILES].map(|kind| nodes.around(day - lead - kind.memory));
        let season = 1.0 - (-lead / ONSET).exp();
        let freshness = (-(day - lead - f64::from(nodes.fitted_on)).abs() / STALING).exp();
        let [level_pull, profile_pull] = [LEVELS, PROFILES].map(|kind| (freshness * kind.pull(lead)) as f32);
        let [level_season, profile_season] = [LEVELS, PROFILES].map(|kind| (season * kind.recurring) as f32);

        let levels = self.levels.row(0);
        let both =
            || levels.iter().zip(&recent.level).filter(|(normal, level)| **normal > 0.0 && **level > 0.0);
        let (normal_sum, recent_sum) =
            both().fold((0.0, 0.0), |sums, (normal, level)| (sums.0 + normal, sums.1 + level));
        let factor = |station: usize| {
            let (normal, level) = (levels[station], recent.level[station]);
            if normal == 0.0 || level == 0.0 {
                return 1.0;
            }
            let [level_then, level_now] = [then, level_origin]
                .map(|around| interpolate(around, |node| self.seasonal_levels[[node, station]]));
            let [profile_then, profile_now] = [then, profile_origin].map(|around| {
                interpolate(around, |node| self.seasonal_profiles[[node * DAY_PARTS + part, station]])
            });
            let level_gap = (normal / normal_sum * recent_sum / level).ln() + level_season * level_now;
            let profile_gap = self.profiles[[slot, station]] + profile_season * profile_now
                - (recent.in_slot[station] / level).ln();
            (level_season * (level_then - level_now)
                + profile_season * (profile_then - profile_now)
                + level_pull * passing(level_gap)
                + profile_pull * passing(profile_gap))
            .exp()
        };
        (0..levels.len()).map(factor).map(|factor| if factor.is_finite() { factor } else { 1.0 }).collect()
    }
}
