//! A made-up town whose true rates are known.

use dockcast_domain::stations::Station;
use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::Poisson;

use super::*;
use crate::{
    Covariates, Dataset, Forecast, Method, Model, ModelError, Panel, Preset, Settings, Tuning,
    numerics::random::stream, simulated::plain_hour, unwatched,
};

const STATIONS: usize = 12;
const WEEK: usize = 168;
/// A Monday's midnight, in UTC.
const SOURCE_START: usize = 19_786 * 24;
const TARGET_START: usize = SOURCE_START + 52 * WEEK;
const ORIGIN: usize = TARGET_START + 2 * WEEK;

fn covariates(hour: usize) -> Covariates {
    plain_hour(hour as i32)
}

fn consecutive(start: usize, hours: usize) -> Vec<Covariates> {
    (start..start + hours).map(covariates).collect()
}

/// A busy quarter and a quiet one, 10 km apart.
fn station_at(index: usize) -> Station {
    let position = [40.0 + 0.1 * (index % 2) as f64, 0.001 * index as f64];
    Station { ids: vec![format!("s{index}")], position: Some(position), ..Station::default() }
}

fn stations(count: usize) -> Vec<Station> {
    (0..count).map(station_at).collect()
}

fn usual_rate(covariates: &Covariates, station: usize) -> f32 {
    let daytime = if (7..21).contains(&covariates.hour_of_day) { 1.0 } else { 0.2 };
    daytime * [5.0, 1.0][station % 2]
}

fn drawn(hours: Vec<Covariates>, rate: impl Fn(&Covariates, usize) -> f32) -> Panel {
    let mut random = stream(hours[0].hour as u64, "town");
    let departures = Array2::from_shape_fn((hours.len(), STATIONS), |(hour, station)| {
        random.sample(Poisson::new(rate(&hours[hour], station)).unwrap())
    });
    Panel { covariates: hours, departures, arrivals: None, stock: Vec::new() }
}

fn town() -> Dataset {
    let [source, target] =
        [SOURCE_START, TARGET_START].map(|start| drawn(consecutive(start, 2 * WEEK), usual_rate));
    Dataset {
        years: Default::default(),
        stations: stations(STATIONS),
        lead_in: None,
        source: Some(source),
        target,
    }
}

fn edited(edit: impl Fn(&mut Panel)) -> Dataset {
    let mut dataset = town();
    dataset.source.iter_mut().chain([&mut dataset.target]).for_each(edit);
    dataset
}

fn settings(method: Method) -> Settings {
    let rows = Some(1500);
    let tuning =
        Tuning { source_rows: rows, labelled_rows: rows, unlabelled_rows: Some(300), ..Tuning::default() };
    Settings::new(method, Preset::Full, 1, &tuning).unwrap()
}

fn fitted(dataset: &Dataset) -> FullModel {
    fit(dataset, &settings(Method::FineTune), &unwatched).unwrap().0
}

fn fed(mut state: FullState, panel: &Panel) -> FullState {
    (0..panel.covariates.len()).for_each(|row| state.observe(panel, row));
    state
}

fn serving(dataset: &Dataset) -> FullState {
    fed(fitted(dataset).prior_state(&dataset.stations), &dataset.target)
}

fn day_from(state: &FullState, origin: usize) -> Forecast {
    state.forecast(&consecutive(origin, 24), &[true; STATIONS + 2])
}

/// The forecast trips of a day, over the town's usual ones.
fn against_usual(forecast: &Forecast) -> f32 {
    let day = consecutive(ORIGIN, 24);
    let usual: f32 = day.iter().flat_map(|hour| (0..STATIONS).map(|station| usual_rate(hour, station))).sum();
    forecast.departures.mean.sum() / usual
}

#[track_caller]
fn assert_near(value: f32, wanted: f32, share: f32) {
    assert!((value / wanted - 1.0).abs() < share, "{value} is not within {share} of {wanted}");
}

#[test]
fn every_method_finds_the_rates_through_its_own_stages() {
    let dataset = town();
    for method in Method::ALL {
        let (model, report) = fit(&dataset, &settings(method), &unwatched).unwrap();
        assert_eq!(
            (report.generator.is_some(), report.transport.is_some()),
            (method.generates(), method.transports())
        );
        let forecast = day_from(&fed(model.prior_state(&dataset.stations), &dataset.target), ORIGIN);
        assert_near(against_usual(&forecast), 1.0, 0.12);
        assert_eq!(
            (&forecast.departures.mean - &forecast.departures.anchor).abs().sum() < 0.01,
            method == Method::AnchorOnly
        );
    }
}

#[test]
fn the_same_data_and_seed_give_the_same_bytes() {
    let bytes = || {
        let (model, _) = fit(&town(), &settings(Method::GenRotda), &unwatched).unwrap();
        Model::Full(model.into()).to_artifacts()
    };
    assert!(bytes() == bytes());
}

#[test]
fn two_days_without_a_source_or_positions_are_enough() {
    let stations =
        stations(STATIONS).into_iter().map(|station| Station { position: None, ..station }).collect();
    let dataset = Dataset {
        years: Default::default(),
        stations,
        lead_in: None,
        source: None,
        target: town().target.rows(0..48),
    };
    assert_near(against_usual(&day_from(&serving(&dataset), TARGET_START + 48)), 1.0, 0.2);
}

#[test]
fn no_trips_give_forecasts_near_zero_and_trips_lift_them_again() {
    let dataset = edited(|panel| panel.departures.fill(0.0));
    let (model, _) = fit(&dataset, &settings(Method::GenRotda), &unwatched).unwrap();
    let state = fed(model.prior_state(&dataset.stations), &dataset.target);
    assert!(against_usual(&day_from(&state, ORIGIN)) < 0.001);
    let state = fed(state, &drawn(consecutive(ORIGIN, WEEK), usual_rate));
    assert_near(against_usual(&day_from(&state, ORIGIN + WEEK)), 1.0, 0.3);
}

#[test]
fn a_window_without_counts_is_refused() {
    let dataset = edited(|panel| panel.departures.fill(f32::NAN));
    assert!(matches!(
        fit(&dataset, &settings(Method::GenRotda), &unwatched),
        Err(ModelError::TooLittleData(_))
    ));
}

#[test]
fn counts_that_alternate_keep_their_mean() {
    for stations in [STATIONS, 1] {
        let mut dataset = edited(|panel| {
            panel.departures = panel.departures.select(Axis(1), &Vec::from_iter(0..stations));
            for (count, covariates) in panel.departures.column_mut(0).iter_mut().zip(&panel.covariates) {
                *count = if covariates.hour_of_day == 8 && covariates.day % 2 == 0 { 8.0 } else { 0.0 };
            }
        });
        dataset.stations.truncate(stations);
        let state = serving(&dataset);
        let week: f32 = (0..7).map(|day| day_from(&state, ORIGIN + 24 * day).departures.mean[[0, 8]]).sum();
        assert_near(week / 7.0, 4.0, 0.2);
    }
}

#[test]
fn false_spikes_barely_move_the_forecast() {
    let mut spiked = town();
    spiked.target.departures.iter_mut().step_by(53).for_each(|count| *count += 60.0);
    assert_near(against_usual(&day_from(&serving(&spiked), ORIGIN)), 1.0, 0.12);
}

#[test]
fn a_lasting_jump_at_one_station_is_believed() {
    let jumped = drawn(consecutive(ORIGIN, WEEK), |hour, station| {
        usual_rate(hour, station) * [1.0, 20.0][usize::from(station == 1)]
    });
    let forecast = day_from(&fed(serving(&town()), &jumped), ORIGIN + WEEK);
    assert_near(forecast.departures.mean[[1, 12]], 20.0, 0.45);
}

#[test]
fn a_slow_morning_lowers_the_next_hour_more_than_next_week() {
    let slow = drawn(consecutive(ORIGIN, 12), |hour, station| 0.3 * usual_rate(hour, station));
    let state = fed(serving(&town()), &slow);
    let [soon, later] =
        [0, WEEK].map(|ahead| day_from(&state, ORIGIN + 12 + ahead).departures.mean.column(0).sum());
    assert!(soon < 0.65 * later, "{soon} {later}");
}

#[test]
fn stale_data_widens_the_ranges() {
    let state = serving(&town());
    let [fresh, day_old, stale] = [0, 24, 5 * WEEK].map(|gap| day_from(&state, ORIGIN + gap));
    // From March to April, the latitude alone says that demand rises.
    let cycle =
        |hour: usize| state.system.seasons.as_ref().unwrap().filter.cycle(hour as i32 / 24).exp() as f32;
    assert_near(against_usual(&stale), cycle(ORIGIN + 5 * WEEK) / cycle(ORIGIN), 0.15);
    let dispersion = |forecast: &Forecast| forecast.departures.dispersion[[0, 12]].recip();
    let [of_fresh, of_day_old, of_stale] = [&fresh, &day_old, &stale].map(dispersion);
    assert!(of_fresh < of_day_old && of_day_old + 0.1 < of_stale, "{of_fresh} {of_day_old} {of_stale}");
    assert!(fresh.departures.shared_variance[12] < stale.departures.shared_variance[12]);
}

#[test]
fn rain_and_holidays_are_learnt_and_unknown_weather_is_usual() {
    let marked = |hour: Covariates| {
        let rain = if hour.day % 5 == 0 { 2.0 } else { 0.0 };
        Covariates { precipitation_mm: rain, next_precipitation_mm: rain, holiday: hour.day % 7 == 6, ..hour }
    };
    let rate = |hour: &Covariates, station| {
        usual_rate(hour, station) / (1.0 + hour.precipitation_mm) * if hour.holiday { 0.6 } else { 1.0 }
    };
    let state = serving(&edited(|panel| {
        *panel = drawn(panel.covariates.iter().copied().map(marked).collect(), rate)
    }));
    let noon = |rain: f32, holiday| {
        let hour = Covariates {
            precipitation_mm: rain,
            next_precipitation_mm: rain,
            holiday,
            ..covariates(ORIGIN + 12)
        };
        state.forecast(&[hour], &[true; STATIONS]).departures.mean.sum()
    };
    let dry = noon(0.0, false);
    assert!(noon(2.0, false) < 0.65 * dry && noon(0.0, true) < 0.95 * dry);
    assert_near(noon(f32::NAN, false), dry, 0.15);
}

#[test]
fn a_new_station_follows_its_neighbours_and_disturbs_nobody() {
    let dataset = town();
    let model = fitted(&dataset);
    let alone = day_from(&fed(model.prior_state(&dataset.stations), &dataset.target), ORIGIN).departures;
    let mut wider = dataset.target.clone();
    wider.departures.append(Axis(1), Array2::from_elem((2 * WEEK, 2), f32::NAN).view()).unwrap();
    let forecast = day_from(&fed(model.prior_state(&stations(STATIONS + 2)), &wider), ORIGIN);

    assert_eq!(forecast.from_neighbours.iter().position(|&marked| marked), Some(STATIONS));
    assert_eq!(forecast.departures.mean.row(0), alone.mean.row(0));
    assert_near(forecast.departures.mean[[STATIONS, 12]], 5.0, 0.25);
    assert_near(forecast.departures.mean[[STATIONS + 1, 12]], 1.0, 0.25);
    assert!(forecast.departures.dispersion[[STATIONS, 12]] < 1.0);
}

#[test]
fn stations_are_found_by_any_id_in_any_order() {
    let model = fitted(&town());
    let renamed = |index| Station {
        ids: vec!["new".into(), format!("s{index}")],
        position: None,
        ..Station::default()
    };
    let forecast = day_from(&model.prior_state(&[renamed(1), renamed(0)]), TARGET_START);
    assert_near(forecast.departures.mean[[1, 12]] / forecast.departures.mean[[0, 12]], 5.0, 0.35);
    assert_eq!(day_from(&model.blank_state(&stations(2)), SOURCE_START).from_neighbours, [true, true]);
}

#[test]
fn arrivals_are_forecast_even_if_the_source_has_none() {
    let mut dataset = town();
    dataset.target.arrivals = Some(&dataset.target.departures * 2.0);
    let state = serving(&dataset);
    let forecast = day_from(&state, ORIGIN);
    assert_near(forecast.arrivals.unwrap().mean.sum(), 2.0 * forecast.departures.mean.sum(), 0.15);
    let first_hour = state.forecast(&[covariates(ORIGIN)], &[true; STATIONS]);
    assert_eq!(first_hour.departures.mean.column(0), forecast.departures.mean.column(0));
}

#[test]
fn the_stations_are_stored_with_their_positions() {
    let mut dataset = town();
    dataset.stations[1].position = None;
    let artifacts = Model::Full(fitted(&dataset).into()).to_artifacts();
    let Ok(Model::Full(stored)) = Model::from_artifacts(&artifacts) else { panic!("the model did not open") };
    let given = dataset.stations.iter().map(|station| (&station.ids, station.position));
    assert!(stored.stations.iter().map(|station| (&station.ids, station.position)).eq(given));
}
