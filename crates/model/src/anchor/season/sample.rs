//! Fits the stations' seasons to a sample of days.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Zip, aview1};

use super::{
    nodes::{NODES, Nodes},
    stations::{DAY_PARTS, StationSeasons, day_part},
};
use crate::{
    anchor::{
        calendar::{self, SLOTS},
        shares::{
            counts::{CountTable, DecayedCounts, cells, cells_mut, decay_factor},
            profile::{Profiles, Smoothing},
            state::is_known,
        },
    },
    data::Covariates,
};

/// A station was closed on a run of days without trips that should have brought this many.
const CLOSED_TRIPS: f32 = 12.0;
/// The half-lives of the evidence for a long-run level and a long-run profile, in days.
const LEVEL_HALF_LIFE: f32 = 200.0;
const PROFILE_HALF_LIFE: f32 = 250.0;
/// The deviations of the kernels that smooth a level and a profile over the year, in days.
const LEVEL_WIDTH: f64 = 18.0;
const PROFILE_WIDTH: f64 = 30.0;
/// The trips' and the days' worth of evidence that shrink a station's season toward the system's.
const TRIPS_PRIOR: f32 = 60.0;
const DAYS_PRIOR: f32 = 3.0;
/// A station's busy hour is this quantile of its hours with trips.
const BUSY_QUANTILE: f32 = 0.97;
/// The rounds in which the stations' levels and the days' rates are fitted to each other.
const ROUNDS: usize = 4;

/// `counts` is `[hour, station]`, for the hours of whole days, in order.
pub fn fit_stations(nodes: Nodes, covariates: &[Covariates], counts: ArrayView2<f32>) -> StationSeasons {
    let sample = Sample::new(covariates, capped(counts));
    let trends = sample.trends();
    let mut seasons = StationSeasons::new(counts.ncols());
    if let Some(last) = trends.rows().into_iter().next_back() {
        seasons.levels.row_mut(0).assign(&last);
        seasons.profiles = sample.profiles(nodes, &trends);
        sample.fit_cycle(nodes, &trends, &mut seasons);
    }
    seasons
}

/// Cuts each station's counts off at two to four times one of its busy hours, so that a fault does not make a season.
fn capped(counts: ArrayView2<f32>) -> Array2<f32> {
    // By station: how many of its counts above zero have each number of binary digits.
    let mut sizes = vec![[0_u32; 33]; counts.ncols()];
    for hour in counts.rows() {
        sizes
            .iter_mut()
            .zip(hour)
            .for_each(|(sizes, &count)| sizes[(32 - (count as u32).leading_zeros()) as usize] += 1);
    }
    let cap = |sizes: &[u32; 33]| {
        let mut left = BUSY_QUANTILE * sizes[1..].iter().sum::<u32>() as f32;
        let has_reached = |&size: &u32| {
            left -= size as f32;
            left <= 0.0
        };
        2.0_f32.powi(sizes[1..].iter().position(has_reached).unwrap_or(0) as i32 + 2)
    };
    let caps: Vec<f32> = sizes.iter().map(cap).collect();
    Zip::from(counts)
        .and_broadcast(aview1(&caps))
        .map_collect(|&count, &cap| if count > cap { cap } else { count })
}

/// The counts, with the system's own ups and downs taken out.
struct Sample<'a> {
    covariates: &'a [Covariates],
    counts: Array2<f32>,
    /// Each day's number, and its hours.
    days: Vec<(i32, Range<usize>)>,
    /// `[hour]`: the trips of a station of unit level.
    rates: Vec<f32>,
    /// `[day, station]`: its trips, against those of a station of unit level. Both are zero if it was closed.
    sums: CountTable,
}

impl<'a> Sample<'a> {
    fn new(covariates: &'a [Covariates], counts: Array2<f32>) -> Self {
        let mut end = 0;
        let days = covariates.chunk_by(|one, other| one.day == other.day).map(|hours| {
            end += hours.len();
            (hours[0].day, end - hours.len()..end)
        });
        let days: Vec<_> = days.collect();
        let rates = counts.rows().into_iter().map(|hour| {
            let known = hour.iter().filter(|&&count| is_known(count));
            let (trips, stations) = known.fold((0.0, 0.0), |sums, count| (sums.0 + count, sums.1 + 1.0));
            trips / f32::max(stations, 1.0)
        });
        let rates: Vec<f32> = rates.collect();
        let mut sums = CountTable::default((days.len(), counts.ncols()));
        for (day, (_, hours)) in days.iter().enumerate() {
            for hour in hours.clone() {
                for (sums, &observed) in cells_mut(&mut sums, day).iter_mut().zip(counts.row(hour)) {
                    if is_known(observed) {
                        *sums = sums.plus(1.0, DecayedCounts { observed, expected: rates[hour] });
                    }
                }
            }
        }
        let mut sample = Self { covariates, counts, days, rates, sums };
        for _ in 0..ROUNDS {
            let levels = sample.levels_without_closures();
            sample.fit_rates(&levels);
        }
        sample
    }

    /// Finds the days on which each station was closed, and returns its level on the others.
    fn levels_without_closures(&mut self) -> Vec<f32> {
        let level = |mut column: ndarray::ArrayViewMut1<DecayedCounts>| {
            let mut days = column.to_vec();
            let is_used = |day: &DecayedCounts| day.observed > 0.0;
            let in_use = days.iter().position(is_used).zip(days.iter().rposition(is_used));
            let in_use = in_use.map_or(&[][..], |(first, last)| &days[first..=last]);
            let level = total(in_use).shrunk_ratio(1.0, 1.0);
            for run in days.chunk_by_mut(|one, other| is_used(one) == is_used(other)) {
                if !is_used(&run[0]) && level * total(&*run).expected > CLOSED_TRIPS {
                    run.fill(DecayedCounts::default());
                }
            }
            column.assign(&aview1(&days));
            total(&days).shrunk_ratio(1.0, 1.0)
        };
        self.sums.columns_mut().into_iter().map(level).collect()
    }

    /// Scales each day's rates to the trips of the stations that were open, whichever those were.
    fn fit_rates(&mut self, levels: &[f32]) {
        for (day, (_, hours)) in self.days.iter().enumerate() {
            let stations = cells_mut(&mut self.sums, day);
            let all = stations.iter().zip(levels).map(|(sums, &level)| sums.against(level));
            let scale =
                all.fold(DecayedCounts::default(), |all, sums| all.plus(1.0, sums)).shrunk_ratio(1.0, 1.0);
            stations.iter_mut().for_each(|sums| *sums = sums.against(scale));
            self.rates[hours.clone()].iter_mut().for_each(|rate| *rate *= scale);
        }
    }

    /// `[day, station]`: its level over the months on both sides; zero if it was never open.
    fn trends(&self) -> Array2<f32> {
        let kept = |day: usize| decay_factor(LEVEL_HALF_LIFE).powi(self.days[day].0 - self.days[day - 1].0);
        let (mut before, mut after) = (self.sums.clone(), CountTable::default(self.sums.dim()));
        for day in 1..self.days.len() {
            let (later, kept, kept_later) = (self.days.len() - day, kept(day), kept(self.days.len() - day));
            for station in 0..self.sums.ncols() {
                before[[day, station]] = before[[day, station]].plus(kept, before[[day - 1, station]]);
                after[[later - 1, station]] =
                    after[[later, station]].plus(1.0, self.sums[[later, station]]).scaled(kept_later);
            }
        }
        Zip::from(&before).and(&after).map_collect(|before, &after| {
            let around = before.plus(1.0, after);
            if around.observed > 0.0 { around.shrunk_ratio(0.5, 1.0) } else { 0.0 }
        })
    }

    /// Adds a day's hours to `table`, each in the row that `cell` gives, against `weight` times the hour's rate.
    fn add_day(
        &self,
        day: usize,
        (table, cell): (&mut CountTable, fn(&Covariates) -> usize),
        recency: f32,
        weight: impl Fn(usize, usize) -> f32,
    ) {
        let open = cells(&self.sums, day);
        for hour in self.days[day].1.clone() {
            let (covariates, counts) = (&self.covariates[hour], self.counts.row(hour));
            let slot = calendar::slot(covariates);
            for (station, (sums, &observed)) in
                cells_mut(table, cell(covariates)).iter_mut().zip(counts).enumerate()
            {
                if is_known(observed) && open[station].expected > 0.0 {
                    let expected = self.rates[hour] * weight(slot, station);
                    *sums = sums.plus(recency, DecayedCounts { observed, expected });
                }
            }
        }
    }

    /// `[slot, station]`: the log of its long-run profile, shrunk as the running one is.
    fn profiles(&self, nodes: Nodes, trends: &Array2<f32>) -> Array2<f32> {
        let mut profiles = Profiles::new(Smoothing::default(), trends.ncols());
        for (day, (number, _)) in self.days.iter().enumerate() {
            let recency = decay_factor(PROFILE_HALF_LIFE).powi(nodes.fitted_on - number);
            self.add_day(day, (&mut profiles.slots, calendar::slot), recency, |_, station| {
                trends[[day, station]]
            });
        }
        profiles.prior_levels.row_mut(0).assign(&trends.row(trends.nrows() - 1));
        let mut logs = Array2::zeros((SLOTS, trends.ncols()));
        for (slot, row) in logs.rows_mut().into_iter().enumerate() {
            let weights = profiles.weights(slot);
            for ((log, in_slot), level) in row.into_iter().zip(weights.in_slot).zip(weights.level) {
                *log = if level > 0.0 { (in_slot / level).ln().clamp(-10.0, 10.0) } else { 0.0 };
            }
        }
        logs
    }

    /// Fills in what is left, at each time of year, once the trends and the long-run profiles are taken out.
    fn fit_cycle(&self, nodes: Nodes, trends: &Array2<f32>, seasons: &mut StationSeasons) {
        let (stations, profiles) = (trends.ncols(), seasons.profiles.mapv(f32::exp));
        let mut levels = CountTable::default((NODES, stations));
        let mut days_seen = Array2::<f32>::zeros((NODES, stations));
        let mut parts = CountTable::default((NODES * DAY_PARTS, stations));
        for (day, &(number, _)) in self.days.iter().enumerate() {
            let mut own = CountTable::default((DAY_PARTS, stations));
            self.add_day(day, (&mut own, day_part), 1.0, |slot, station| {
                trends[[day, station]] * profiles[[slot, station]]
            });
            let whole: Vec<_> = own.columns().into_iter().map(total).collect();
            for (node, weight) in nodes.learning_from(number, LEVEL_WIDTH) {
                for (station, &sums) in whole.iter().enumerate().filter(|(_, sums)| sums.expected > 0.0) {
                    levels[[node, station]] = levels[[node, station]].plus(weight, sums);
                    days_seen[[node, station]] += weight;
                }
            }
            for (node, weight) in nodes.learning_from(number, PROFILE_WIDTH) {
                let rows = parts.slice_mut(ndarray::s![node * DAY_PARTS..(node + 1) * DAY_PARTS, ..]);
                Zip::from(rows).and(&own).for_each(|sums, &own| *sums = sums.plus(weight, own));
            }
        }
        // A day's trips move together, so a busy station needs many days as well as many trips.

        seasons.seasonal_levels = Zip::from(&levels).and(&days_seen).map_collect(|sums, days| {
            days / (days + DAYS_PRIOR) * sums.shrunk_ratio(TRIPS_PRIOR, 1.0).ln().clamp(-2.0, 2.0)
        });

        for node in 0..NODES {
            let rows = node * DAY_PARTS..(node + 1) * DAY_PARTS;
            for station in 0..stations {
                let level = total(parts.slice(ndarray::s![rows.clone(), station])).shrunk_ratio(1.0, 1.0);
                for row in rows.clone() {
                    let ratio = parts[[row, station]].against(level).shrunk_ratio(TRIPS_PRIOR, 1.0);
                    seasons.seasonal_profiles[[row, station]] = ratio.ln().clamp(-2.0, 2.0);
                }
            }
        }
    }
}

fn total<'a>(sums: impl IntoIterator<Item = &'a DecayedCounts>) -> DecayedCounts {
    sums.into_iter().fold(DecayedCounts::default(), |total, &sums| total.plus(1.0, sums))
}
