//! The public face, in both presets, on a small simulated town.

mod disruptions;
mod seasons;

use dockcast_domain::{
    stations::Station,
    time::{DAY, Hour, WEEK},
};
use ndarray::{Array2, s};
use rand::RngExt;
use rand_distr::Poisson;
use sha2::{Digest, Sha256};

use super::*;
use crate::{
    evaluation::{backtest::held_out, forecaster::Forecaster},
    numerics::random::stream,
    simulated::plain_hour,
};

const STATIONS: usize = 8;
const PRESETS: [Preset; 2] = [Preset::Paper, Preset::Full];
/// 24 March 2025.
const THIS_YEAR: Hour = 20_171 * DAY;
const ALL: [bool; STATIONS] = [true; STATIONS];

fn consecutive(from: Hour, hours: Hour) -> Vec<Covariates> {
    (from..from + hours).map(plain_hour).collect()
}

/// Stations stand in a row, and get busier along it.
fn station_at(place: f64) -> Station {
    Station {
        ids: vec![format!("s{place}")],
        position: Some([40.0 + 0.005 * place, -74.0]),
        ..Station::default()
    }
}

fn panel(from: Hour, hours: Hour) -> Panel {
    let mut random = stream(from as u64, "town");
    let departures = Array2::from_shape_fn((hours as usize, STATIONS), |(hour, station)| {
        let daylight = if (7..20).contains(&(hour % 24)) { 1.0 } else { 0.15 };
        random.sample(Poisson::new(daylight * (0.5 + station as f32)).unwrap())
    });
    Panel { covariates: consecutive(from, hours), departures, arrivals: None, stock: Vec::new() }
}

fn town() -> Dataset {
    let stations = (0..STATIONS).map(|place| station_at(place as f64)).collect();
    Dataset {
        years: Default::default(),
        stations,
        lead_in: None,
        source: Some(panel(THIS_YEAR - 52 * WEEK, 2 * WEEK)),
        target: panel(THIS_YEAR, WEEK),
    }
}

fn small_samples() -> Tuning {
    Tuning {
        source_rows: Some(200),
        labelled_rows: Some(250),
        unlabelled_rows: Some(150),
        ..Tuning::default()
    }
}

fn fit(dataset: &Dataset, method: Method, preset: Preset) -> Result<(Model, Report), ModelError> {
    adapt(dataset, &Settings::new(method, preset, 0, &small_samples())?, &unwatched)
}

fn replayed(model: &Model, dataset: &Dataset) -> ModelState {
    let mut state = model.prior_state(&dataset.stations);
    state.replay(&dataset.target);
    state
}

fn paper_state(dataset: &Dataset) -> ModelState {
    replayed(&fit(dataset, Method::FineTune, Preset::Paper).unwrap().0, dataset)
}

#[test]
fn a_model_is_calibrated_and_beats_the_baseline() {
    let (town, test) = (town(), panel(THIS_YEAR + WEEK, WEEK));
    let pooled = |days: Vec<(i32, Scorer)>| days.into_iter().map(|(_, day)| day).sum::<Scorer>().scores();
    let mut average = WeekAverage::new(ALL.len());
    average.see_all(&town.target);
    let baseline = pooled(held_out(average, &test, &ALL));
    for preset in PRESETS {
        let (model, report) = fit(&town, Method::GenRotda, preset).unwrap();
        let scores = pooled(held_out_days(replayed(&model, &town), &test, &ALL));
        assert_eq!(scores.count, baseline.count);
        assert!(scores.pinball < baseline.pinball, "{preset}: {scores:?}");
        assert!(
            scores.bias.unwrap().abs() < 0.06 && (scores.coverage.unwrap() - 0.8).abs() < 0.05,
            "{preset}: {scores:?}"
        );

        let transport = report.transport.as_ref().unwrap();
        assert!((transport.trimmed_mass - 0.2).abs() < 0.01 && transport.marginal_error < 0.01);
        assert!((transport.trimmed_days.iter().map(|day| day.share).sum::<f64>() - 2.0).abs() < 1e-6);
        assert_eq!(report.shift.as_ref().unwrap().hours.len(), 48);
        assert_eq!(report.stages[0].stage, "anchor");
    }
}

#[test]
fn the_model_does_not_depend_on_the_threads_and_survives_storage() {
    let mut town = town();
    town.target.arrivals = Some(town.target.departures.slice(s![.., ..;-1]).to_owned());
    for preset in PRESETS {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| fit(&town, Method::GenRotda, preset)).unwrap().0
        });
        assert!(one.to_artifacts() == three.to_artifacts());
        let stored = Model::from_artifacts(&one.to_artifacts()).unwrap();
        let [before, after] = [one, stored]
            .map(|model| replayed(&model, &town).forecast(&consecutive(THIS_YEAR + WEEK, DAY), &ALL));
        assert_eq!(before.departures.mean, after.departures.mean);
        let arrivals = after.arrivals.unwrap().mean;
        assert!(arrivals[[0, 12]] > 2.0 * arrivals[[7, 12]], "{preset}");
    }
}

#[test]
fn damaged_and_newer_artifacts_are_refused_with_the_reason() {
    let sound = fit(&town(), Method::AnchorOnly, Preset::Paper).unwrap().0.to_artifacts();
    let refusal = |damage: &dyn Fn(&mut Vec<Artifact>)| {
        let mut artifacts = sound.clone();
        damage(&mut artifacts);
        Model::from_artifacts(&artifacts).err().unwrap().to_string()
    };
    assert!(refusal(&|parts| parts[0].bytes.truncate(100)).contains("anchor does not match its checksum"));
    assert!(refusal(&|parts| parts[2].format_version += 1).contains("newer release"));
    assert!(refusal(&|parts| drop(parts.remove(1))).contains("generator-transport is missing"));
}

#[test]
fn altered_artifacts_with_a_right_checksum_are_refused_or_safe() {
    let (town, mut random) = (town(), stream(0, "damage"));
    for preset in PRESETS {
        let (sound, mut refused) = (fit(&town, Method::FineTune, preset).unwrap().0.to_artifacts(), 0);
        for _ in 0..150 {
            let mut artifacts = sound.clone();
            let part = &mut artifacts[random.random_range(0..3)];
            let index = random.random_range(0..part.bytes.len());
            part.bytes[index] = random.random();
            part.sha256 = hex::encode(Sha256::digest(&part.bytes));
            let Ok(model) = Model::from_artifacts(&artifacts) else {
                refused += 1;
                continue;
            };
            let forecast =
                model.prior_state(&town.stations).forecast(&consecutive(THIS_YEAR, 2), &ALL).departures;
            assert!(forecast.mean.iter().all(|mean| (0.0..=1e6).contains(mean)));
        }
        assert!(refused > 0);
    }
}

#[test]
fn a_station_without_history_follows_its_neighbours_with_a_wide_range() {
    let town = town();
    for preset in PRESETS {
        let model = fit(&town, Method::FineTune, preset).unwrap().0;
        let mut stations: Vec<Station> = town.stations.iter().rev().cloned().collect();
        stations.extend([
            station_at(0.5),
            station_at(6.5),
            Station { position: None, ..station_at(9.0) },
            station_at(10.0),
        ]);
        let active: Vec<bool> = (0..12).map(|station| station < 11).collect();
        let mut departures = Array2::from_elem((WEEK as usize, 12), f32::NAN);
        departures.slice_mut(s![.., ..STATIONS;-1]).assign(&town.target.departures);
        let mut state = model.prior_state(&stations);
        state.replay(&Panel { departures, ..town.target.clone() });
        let forecast = state.forecast(&consecutive(THIS_YEAR + WEEK + 12, 1), &active);
        assert_eq!(forecast.from_neighbours[7..], [false, true, true, true, false]);
        let at = |station| forecast.departures.at(station, 0);
        assert!(at(0).mean > at(7).mean && at(9).mean > 1.5 * at(8).mean && at(10).mean > 0.0, "{preset}");
        assert!(at(9).dispersion < at(1).dispersion && at(11).mean == 0.0, "{preset}");
    }
}

#[test]
fn a_paper_forecast_depends_neither_on_the_hours_that_follow_nor_on_fresh_counts() {
    let (state, now) = (paper_state(&town()), THIS_YEAR + WEEK);
    let means = |from, hours| state.forecast(&consecutive(from, hours), &ALL).departures.mean;
    let week = means(now, WEEK);
    assert_eq!(means(now, 3), week.slice(s![.., ..3]));
    assert!((means(now + 30 * WEEK, WEEK).sum() / week.sum() - 1.0).abs() < 0.1);
}

#[test]
fn preset_paper_copes_with_bare_data() {
    let mut town = town();
    town.source = None;
    town.stations.iter_mut().for_each(|station| station.position = None);
    town.target.departures.slice_mut(s![50..80, ..]).fill(f32::NAN);
    let next_day = |town: &Dataset| {
        paper_state(town).forecast(&consecutive(THIS_YEAR + WEEK, DAY), &ALL).departures.mean
    };
    assert!(next_day(&town)[[7, 12]] > 2.0 * next_day(&town)[[0, 12]]);

    let mut silent = self::town();
    silent.source.iter_mut().chain([&mut silent.target]).for_each(|panel| panel.departures.fill(0.0));
    assert!(fit(&silent, Method::GenRotda, Preset::Paper).is_ok() && next_day(&silent).sum() < 0.01);

    town.target = town.target.rows(0..20);
    assert!(matches!(fit(&town, Method::GenRotda, Preset::Paper), Err(ModelError::TooLittleData(_))));
}

#[test]
fn a_fit_reports_its_stages_in_order_and_can_be_cancelled() {
    let settings = Settings::new(Method::GenRotda, Preset::Paper, 0, &small_samples()).unwrap();
    let seen = std::sync::Mutex::new(Vec::new());
    let outcome = adapt(&town(), &settings, &|stage, done| {
        seen.lock().unwrap().push((stage, done));
        if stage == "predictor" { Err(ModelError::Cancelled) } else { Ok(()) }
    });
    assert_eq!(outcome.err(), Some(ModelError::Cancelled));
    let (mut stages, done): (Vec<_>, Vec<_>) = seen.into_inner().unwrap().into_iter().unzip();
    stages.dedup();
    assert!(stages == ["anchor", "generator", "transport", "predictor"] && done.is_sorted());
}

fn paper_experiment() -> Experiment {
    Experiment {
        preset: Preset::Paper,
        tuning: small_samples(),
        methods: vec![Method::FineTune, Method::SinkhornOtda],
        seeds: 2,
        abnormal: vec![0.0, 0.2],
        horizons: vec![1, 24],
    }
}

#[test]
fn an_evaluation_scores_each_test_hour_once_for_each_horizon() {
    let (after, mut active) = (panel(THIS_YEAR + WEEK, 73), ALL);
    active[3] = false;
    let Evaluation { scores, baselines } =
        evaluate(&town(), &after, 23, &active, &paper_experiment(), &unwatched).unwrap();
    for row in scores.iter().chain(&baselines) {
        assert_eq!((row.scores.count, row.by_station.len()), (50 * 7, 7));
        assert_eq!((&row.by_horizon[0].scores, row.by_horizon[1].scores.count), (&row.scores, 50 * 7));
        let months: Vec<_> =
            row.by_month.iter().map(|part| (part.month.as_str(), part.scores.count / 7)).collect();
        assert_eq!(months, [("2025-03", 1), ("2025-03", 1), ("2025-04", 49), ("2025-04", 49)]);
    }
    assert!(scores[0].scores == scores[1].scores && scores[2].scores != scores[3].scores);
    assert!(scores[0].mae_spread > Some(0.0) && scores[0].scores.bias < Some(-0.03));
    assert!(baselines[0].scores.pinball < baselines[1].scores.pinball);
}

#[test]
fn a_long_test_of_preset_paper_scores_every_hour_at_the_far_horizons() {
    let experiment = Experiment {
        methods: vec![Method::AnchorOnly],
        seeds: 1,
        abnormal: vec![0.0],
        horizons: vec![1, 168],
        ..paper_experiment()
    };
    let active: Vec<bool> = (0..STATIONS).map(|station| station == 0).collect();
    let Evaluation { scores, .. } =
        evaluate(&town(), &panel(THIS_YEAR + WEEK, 400), 167, &active, &experiment, &unwatched).unwrap();
    assert_eq!([0, 1].map(|horizon| scores[0].by_horizon[horizon].scores.count), [233, 233]);
}
