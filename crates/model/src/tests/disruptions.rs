//! Outages, storms, closures and changes of level, taken through the screen and the model as the service does.

use std::ops::Range;

use dockcast_domain::{
    stations::Station,
    time::{DAY, Hour, WEEK},
};
use ndarray::{Array2, s};
use rand::RngExt;
use rand_distr::Poisson;

use super::{THIS_YEAR, consecutive, station_at};
use crate::{
    Dataset, Forecast, HourTotal, Method, Model, Panel, Preset, Settings, Tuning, adapt, find_implausible,
    numerics::random::stream, simulated::usual_shape, unwatched,
};

/// A Wednesday's midnight. All hours here count from the first Monday's.
const ONSET: Hour = 2 * WEEK + 2 * DAY;
/// The stations of each town, and their mean trips in an hour.
const SIZES: [(usize, f64); 3] = [(2, 20.0), (12, 2.0), (150, 0.5)];

struct Town {
    stations: Vec<Station>,
    /// By station: its mean trips in an hour.
    levels: Vec<f64>,
    counts: Panel,
    model: Model,
}

impl Town {
    /// `factor` multiplies a station's demand in an hour. The model is fitted on the hours of `target`.
    fn new(
        (stations, trips): (usize, f64),
        (target, hours): (Range<Hour>, Hour),
        factor: impl Fn(Hour, usize) -> f64,
    ) -> Self {
        let levels: Vec<f64> = (0..stations).map(|station| trips * [1.4, 0.6, 1.0][station % 3]).collect();
        let mut random = stream(stations as u64, "disruptions");
        let departures = Array2::from_shape_fn((hours as usize, stations), |(hour, station)| {
            let mean =
                levels[station] * usual_shape(THIS_YEAR + hour as Hour) * factor(hour as Hour, station);
            Poisson::new(mean).map_or(0.0, |trips| random.sample(trips) as f32)
        });
        let counts = Panel {
            covariates: consecutive(THIS_YEAR, hours),
            departures,
            arrivals: None,
            stock: Vec::new(),
        };
        // No town here has seasons, so one that lives for months lies on the equator, where none are expected.
        let latitude = if hours > 8 * WEEK { 0.0 } else { 40.0 };
        let placed = |place| Station {
            position: Some([latitude + 0.005 * place as f64, -74.0]),
            ..station_at(place as f64)
        };
        let stations: Vec<Station> = (0..stations).map(placed).collect();
        let dataset = Dataset {
            years: Default::default(),
            stations: stations.clone(),
            lead_in: None,
            source: None,
            target: screened(&counts, target),
        };
        let tuning = Tuning { labelled_rows: Some(1500), unlabelled_rows: Some(100), ..Tuning::default() };
        let settings = Settings::new(Method::TargetOnly, Preset::Full, 0, &tuning).unwrap();
        Self { stations, levels, counts, model: adapt(&dataset, &settings, &unwatched).unwrap().0 }
    }

    /// A town of each size, fitted before `ONSET`, with counts for some `days` after it.
    fn each(days: Hour, factor: impl Fn(Hour, usize) -> f64) -> [Self; 3] {
        SIZES.map(|size| Self::new(size, (0..2 * WEEK, ONSET + days * DAY), &factor))
    }

    fn forecast(&self, origin: Hour, hours: Range<Hour>) -> Forecast {
        let mut state = self.model.prior_state(&self.stations);
        state.replay(&screened(&self.counts, 0..origin));
        let covariates = consecutive(THIS_YEAR + hours.start, hours.end - hours.start);
        state.forecast(&covariates, &vec![true; self.stations.len()])
    }

    /// Asserts that the forecast trips of some stations, over their usual ones, lie within `wanted`.
    #[track_caller]
    fn assert_stations(&self, stations: Range<usize>, origin: Hour, hours: Range<Hour>, wanted: Range<f64>) {
        let shape: f64 = hours.clone().map(|hour| usual_shape(THIS_YEAR + hour)).sum();
        let trips =
            self.forecast(origin, hours.clone()).departures.mean.slice(s![stations.clone(), ..]).sum();
        let share = f64::from(trips) / (shape * self.levels[stations].iter().sum::<f64>());
        assert!(
            wanted.contains(&share),
            "{share} of {} stations, {hours:?} from {origin}",
            self.levels.len()
        );
    }

    #[track_caller]
    fn assert_share(&self, origin: Hour, hours: Range<Hour>, wanted: Range<f64>) {
        self.assert_stations(0..self.stations.len(), origin, hours, wanted);
    }
}

const USUAL: Range<f64> = 0.85..1.15;
const NEAR_ZERO: Range<f64> = 0.0..0.1;

fn day(start: Hour) -> Range<Hour> {
    start..start + DAY
}

/// The counts of `hours`, without those that are implausible at their end.
fn screened(counts: &Panel, hours: Range<Hour>) -> Panel {
    let mut known = counts.rows(0..hours.end as usize);
    let total = |(hour, row): (Hour, ndarray::ArrayView1<f32>)| HourTotal {
        hour,
        departures: row.sum() as u64,
        stations: row.len() as u32,
        is_whole: false,
        confirmed: false,
    };
    let totals: Vec<HourTotal> = (THIS_YEAR..).zip(known.departures.rows()).map(total).collect();
    for hour in find_implausible(&totals).iter().flat_map(|found| found.span.hours()) {
        known.departures.row_mut((hour - THIS_YEAR) as usize).fill(f32::NAN);
    }
    known.rows(hours.start as usize..hours.end as usize)
}

fn during(hours: Range<Hour>, factor: f64) -> impl Fn(Hour, usize) -> f64 {
    move |hour, _| if hours.contains(&hour) { factor } else { 1.0 }
}

#[test]
fn a_day_of_zeros_or_a_trickle_leaves_the_next_day_as_usual() {
    for town in [0.0, 0.04, 0.1].into_iter().flat_map(|depth| Town::each(1, during(day(ONSET), depth))) {
        town.assert_share(ONSET + 15, day(ONSET + DAY), USUAL);
        town.assert_share(ONSET + DAY, day(ONSET + DAY), USUAL);
    }
}

#[test]
fn an_outage_of_a_few_busy_hours_leaves_the_evening_as_usual() {
    for town in Town::each(1, during(ONSET + 15..ONSET + 18, 0.0)) {
        town.assert_share(ONSET + 18, ONSET + 18..ONSET + DAY, USUAL);
    }
}

#[test]
fn zeros_at_most_stations_are_an_outage_until_they_last() {
    let outage = |hour, station| f64::from(hour < ONSET || station % 4 == 2);
    for town in &Town::each(6, outage)[1..] {
        town.assert_share(ONSET + DAY, day(ONSET + DAY), USUAL);
        town.assert_share(ONSET + 2 * DAY, ONSET + 2 * DAY..ONSET + 9 * DAY, USUAL);
        assert!(!town.forecast(ONSET + DAY, day(ONSET + DAY)).found_closed.contains(&true));
        town.assert_stations(0..2, ONSET + 6 * DAY, day(ONSET + 6 * DAY), NEAR_ZERO);
    }
}

#[test]
fn a_storm_is_followed_while_it_lasts_and_does_not_sink_the_next_day() {
    let storm = |hour| match hour - ONSET {
        hour @ 9..12 => [0.7, 0.4, 0.2][hour as usize - 9],
        12..DAY => 0.03,
        _ => 1.0,
    };
    for town in Town::each(1, |hour, _| storm(hour)) {
        town.assert_share(ONSET + 12, ONSET + 12..ONSET + 13, 0.0..0.65);
        town.assert_share(ONSET + DAY, day(ONSET + DAY), 0.75..1.15);
    }
}

#[test]
fn a_reopening_is_forecast_as_open_by_models_from_before_and_after_the_winter() {
    let spring = ONSET + 15 * WEEK;
    let (opened, winter) = (spring + 3 * DAY, during(ONSET..spring, 0.0));
    for size in SIZES.into_iter().take(2) {
        let before = Town::new(size, (0..2 * WEEK, opened), &winter);
        for (origin, first) in [(spring - WEEK, spring), (spring, spring), (opened, opened)] {
            before.assert_share(origin, day(first), USUAL);
        }
        Town::new(size, (spring - WEEK..opened, opened), &winter).assert_share(
            opened,
            opened..opened + WEEK,
            USUAL,
        );
    }
}

#[test]
fn opening_hours_are_learnt_and_stored() {
    let is_shut = |hour: Hour| hour % WEEK >= 5 * DAY || !(7..21).contains(&(hour % DAY));
    let (saturday, monday) = (2 * WEEK + 5 * DAY, 3 * WEEK);
    for mut town in Town::each(5, |hour, _| f64::from(!is_shut(hour))) {
        town.assert_share(saturday, saturday..monday + 7, 0.0..0.01);
        town.assert_share(monday, monday + 7..monday + 21, USUAL);

        let source = Some(town.counts.rows(0..2 * WEEK as usize));
        let target = town.counts.rows(2 * WEEK as usize..ONSET as usize);
        let settings = Settings::new(Method::AnchorOnly, Preset::Full, 0, &Tuning::default()).unwrap();
        let dataset = Dataset {
            years: Default::default(),
            stations: town.stations.clone(),
            lead_in: None,
            source,
            target,
        };
        town.model =
            Model::from_artifacts(&adapt(&dataset, &settings, &unwatched).unwrap().0.to_artifacts()).unwrap();
        town.assert_share(0, saturday..monday, 0.0..0.01);
    }
}

#[test]
fn new_opening_hours_are_learnt_within_days() {
    for town in Town::each(7, |hour, _| f64::from(hour < ONSET || hour % DAY < 19)) {
        let later = ONSET + WEEK;
        town.assert_share(later, later..later + 19, USUAL);
        town.assert_share(later, later + 19..later + DAY, 0.0..0.01);
    }
}

#[test]
fn a_lasting_fall_or_rise_is_followed_within_days() {
    for factor in [0.1, 0.25, 4.0] {
        for town in Town::each(4, during(ONSET..Hour::MAX, factor)) {
            let (origin, wanted) = (ONSET + 4 * DAY, 0.8 * factor..1.2 * factor);
            town.assert_share(origin, day(origin + DAY), wanted.clone());
            town.assert_share(origin, origin..origin + WEEK, wanted);
        }
    }
}

#[test]
fn the_end_of_a_slump_is_followed_in_a_day() {
    for town in Town::each(7, during(ONSET..ONSET + 6 * DAY, 0.25)) {
        town.assert_share(ONSET + WEEK, day(ONSET + WEEK), USUAL);
        town.assert_share(ONSET + WEEK, ONSET + WEEK..ONSET + 2 * WEEK, 0.75..1.15);
    }
}

#[test]
fn a_closed_station_is_found_and_comes_back_as_it_was() {
    let reopening = ONSET + 2 * WEEK;
    for town in Town::each(15, |hour, station| f64::from(station > 0 || !(ONSET..reopening).contains(&hour)))
    {
        let closed = |origin| {
            let marks = town.forecast(origin, day(origin)).found_closed;
            Vec::from_iter((0..marks.len()).filter(|&station| marks[station]))
        };
        for origin in [ONSET + 2 * DAY, reopening - DAY] {
            assert_eq!(closed(origin), [0]);
            town.assert_stations(0..1, origin, day(origin), NEAR_ZERO);
            town.assert_stations(1..town.levels.len(), origin, day(origin), USUAL);
        }
        assert!(closed(ONSET).is_empty() && closed(reopening + 10).is_empty());
        town.assert_stations(0..1, reopening + 10, day(reopening + 10), 0.75..1.25);
    }
}

#[test]
fn a_station_that_is_shut_every_weekend_is_expected_back_on_monday() {
    // The first weekend is taken for a closure, so its profile rests on the three after it.
    let monday = 5 * WEEK;
    for town in Town::each(19, |hour, station| f64::from(station > 0 || hour % WEEK < 5 * DAY)) {
        assert!(!town.forecast(monday, day(monday)).found_closed[0]);
        town.assert_stations(0..1, monday, day(monday), 0.6..1.3);
        // A quiet station's profile is shrunk hard toward the system's, in a town whose others are all alike.
        if town.levels[0] > 1.0 {
            town.assert_stations(0..1, monday - 2 * DAY, monday - 2 * DAY..monday, 0.0..0.4);
        }
    }
}
