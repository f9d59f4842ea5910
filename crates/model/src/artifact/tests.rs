//! Opens the models that the first release stored, and stored models that lack parts or have wrong ones.

use dockcast_domain::{
    stations::Station,
    time::{DAY, Hour},
};
use ndarray::Array2;

use super::{
    Artifact,
    parts::record,
    record::{Entry, PARTS, Record},
};
use crate::{
    anchor::total::{
        filter::TotalFilter,
        states::{EVENT, STATES},
    },
    data::{FlowForecast, Panel},
    error::ModelError,
    fitted::Model,
    full::FullModel,
    simulated::eventful_hour,
};

/// The start of the fixtures' target window.
const START: Hour = 20_171 * DAY;

fn fixture(preset: &str, file: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/format-1/{preset}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn format_1(preset: &str) -> [Artifact; 3] {
    PARTS.map(|part| Artifact::new(part, 1, fixture(preset, &format!("{part}.bin"))))
}

/// The departures of the day after the target's first 36 hours, in the town that the fixtures were fitted on.
fn forecast(model: &Model) -> FlowForecast {
    let station = |index: i32| Station {
        ids: vec![format!("s{index}")],
        position: Some([40.0 + 0.002 * f64::from(index * index), -74.0]),
        ..Station::default()
    };
    let departures = Array2::from_shape_fn((36, 4), |(row, station)| {
        let (hour, station) = (START + row as Hour, station as i32);
        let most = if (7..20).contains(&(hour % 24)) { 4 + 3 * station } else { 2 };
        let spike = if (hour + 40 * station) % 167 == 0 { 60 } else { 0 };
        ((hour % 101 * (hour % 37 + station)) % most + spike) as f32
    });
    let mut state = model.prior_state(&[0, 1, 2, 3].map(station));
    state.replay(&Panel {
        covariates: (START..START + 36).map(eventful_hour).collect(),
        departures,
        arrivals: None,
        stock: Vec::new(),
    });
    state.forecast(&Vec::from_iter((START + 36..START + 60).map(eventful_hour)), &[true; 4]).departures
}

/// The fixture of preset `full` in format 2, with one part's entries edited.
fn edited(part: usize, edit: impl FnOnce(&mut Record)) -> Result<Model, ModelError> {
    let mut artifacts = Model::from_artifacts(&format_1("full")).unwrap().to_artifacts();
    let mut entries = record(&artifacts, PARTS[part]).unwrap();
    edit(&mut entries);
    artifacts[part] = Artifact::of_record(PARTS[part], &entries);
    Model::from_artifacts(&artifacts)
}

fn full(model: &Model) -> &FullModel {
    let Model::Full(model) = model else { panic!("the preset is paper") };
    model
}

/// The rows of an entry of the departures.
macro_rules! rows {
    ($record:expr, $type:ident, $name:literal) => {
        match $record.get_mut(concat!("departures/", $name)) {
            Some(Entry::$type(rows)) => rows,
            other => panic!("{other:?}"),
        }
    };
}

/// The mean, anchor and dispersion of each station in the first `hours`: as recorded, and as forecast now.
fn then_and_now(preset: &str, hours: usize) -> Vec<[[f32; 3]; 2]> {
    let forecast = forecast(&Model::from_artifacts(&format_1(preset)).unwrap());
    let recorded = String::from_utf8(fixture(preset, "forecast.csv")).unwrap();
    let pair = |line: &&str| {
        let figures: Vec<f32> = line.split(',').map(|figure| figure.parse().unwrap()).collect();
        let cell = [figures[1] as usize, figures[0] as usize];
        [
            [figures[2], figures[3], figures[4]],
            [forecast.mean[cell], forecast.anchor[cell], forecast.dispersion[cell]],
        ]
    };
    Vec::from_iter(recorded.lines())[1..=4 * hours].iter().map(pair).collect()
}

/// Processors round differently, so figures need only be close.
#[track_caller]
fn assert_close(now: [f32; 3], then: [f32; 3]) {
    assert!(
        now.iter().zip(then).all(|(now, then)| (now - then).abs() <= 1e-3 * then),
        "{now:?}, not {then:?}"
    );
}

#[test]
fn format_1_of_preset_full_forecasts_what_it_did() {
    then_and_now("full", 24).into_iter().for_each(|[then, now]| assert_close(now, then));
}

/// Later hours, and the running correction that all stations share, are computed anew and are not stored.
#[test]
fn format_1_of_preset_paper_keeps_its_forests_and_calibration() {
    let stations = then_and_now("paper", 1);
    let correction = stations[0][1][1] / stations[0][0][1];
    for [then, [mean, anchor, dispersion]] in stations {
        assert_close([mean / correction, anchor / correction, dispersion], then);
    }
    let Ok(Model::Paper(model)) = Model::from_artifacts(&format_1("paper")) else {
        panic!("it did not open")
    };
    let [next, _] = model.predictor[0].calibration;
    assert_eq!([next.scale, next.dispersion, next.shared_variance], [2.734_284_4, 0.1, 10.0]);
}

#[test]
fn a_converted_model_keeps_every_entry_and_survives_format_2() {
    for preset in ["full", "paper"] {
        let converted = Model::from_artifacts(&format_1(preset)).unwrap();
        let artifacts = converted.to_artifacts();
        for part in PARTS {
            let written = record(&artifacts, part).unwrap();
            let migrated = record(&format_1(preset), part).unwrap();
            assert!(migrated.iter().all(|(name, entry)| written.get(name) == Some(entry)), "{preset} {part}");
        }
        let reopened = Model::from_artifacts(&artifacts).unwrap();
        assert!(
            artifacts.iter().all(|part| part.format_version == 2) && reopened.to_artifacts() == artifacts
        );
        assert_eq!(forecast(&reopened).mean, forecast(&converted).mean);
    }
}

#[test]
fn a_block_of_states_that_is_not_stored_starts_at_its_prior() {
    let without_events = edited(0, |record| {
        let blocks = &mut rows!(record, Text, "total/blocks")[0];
        let block = blocks.iter().position(|name| name == EVENT.name).unwrap();
        blocks.remove(block);
        rows!(record, F64, "total/mean").remove(block);
        let covariance = rows!(record, F64, "total/covariance");
        covariance.remove(EVENT.start);
        covariance.iter_mut().for_each(|row| _ = row.remove(EVENT.start));
    });
    let [whole, opened] =
        [edited(0, |_| ()), without_events].map(|model| full(&model.unwrap()).prior.flows[0].total.clone());
    let prior = TotalFilter::new(whole.dynamics.clone());
    assert_ne!(whole.state.mean[EVENT.start], prior.state.mean[EVENT.start]);
    for (row, column) in ndarray::indices((STATES, STATES)) {
        let from = |states: &[usize]| if states.contains(&EVENT.start) { &prior.state } else { &whole.state };
        assert_eq!(opened.state.mean[row], from(&[row]).mean[row]);
        assert_eq!(opened.state.covariance[[row, column]], from(&[row, column]).covariance[[row, column]]);
    }
}

#[test]
fn tables_and_learners_that_are_not_stored_start_neutral() {
    let model =
        edited(0, |record| record.retain(|name, _| !name.contains("residuals/same_hour_of_week"))).unwrap();
    let [.., kept, missing] = &full(&model).prior.flows[0].residuals.smoothers;
    assert!(kept.iter().any(|sums| sums.observed > 0.0) && missing.iter().all(|sums| sums.observed == 0.0));

    // Without a correction, every station's forecast is the same multiple of its anchor.
    let unevenness = |model: Result<Model, ModelError>| {
        let forecast = forecast(&model.unwrap());
        (&forecast.mean / &forecast.anchor).column(0).std(0.0)
    };
    assert!(unevenness(edited(2, |record| record.retain(|name, _| !name.contains("correction/")))) < 1e-5);
    assert!(unevenness(edited(2, |_| ())) > 1e-2);
}

#[test]
fn features_are_found_by_name() {
    let reversed = edited(2, |record| {
        let names = &mut rows!(record, Text, "correction/features")[0];
        let last = names.len() as u8 - 1;
        names.reverse();
        rows!(record, F32, "correction/coefficients")[0].reverse();
        rows!(record, F32, "correction/trees/edges").reverse();
        let splits = rows!(record, U8, "correction/trees/splits").iter_mut().flatten();
        splits.skip(1).step_by(3).for_each(|feature| *feature = last - *feature);
    });
    assert!(reversed.unwrap().to_artifacts() == edited(2, |_| ()).unwrap().to_artifacts());

    let without_first = edited(2, |record| {
        record.retain(|name, _| !name.contains("trees/"));
        rows!(record, Text, "correction/features")[0].remove(0);
        rows!(record, F32, "correction/coefficients")[0].remove(0);
    });
    let [whole, opened] = [edited(2, |_| ()), without_first]
        .map(|model| full(&model.unwrap()).predictors.flows[0].correction.coefficients);
    assert!(whole[0] != 0.0 && opened[0] == 0.0 && whole[1..] == opened[1..]);
}

#[test]
fn wrong_entries_are_refused_with_the_reason() {
    #[track_caller]
    fn assert_refused(part: usize, reason: &str, edit: impl FnOnce(&mut Record)) {
        let refusal = edited(part, edit).err().expect("the model opened").to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert_refused(0, "newer release", |record| _ = record.insert("tides".into(), Entry::U8(vec![])));
    assert_refused(0, "newer release", |record| rows!(record, Text, "total/blocks")[0][3] = "tides".into());
    assert_refused(0, "twice", |record| rows!(record, Text, "total/blocks")[0][3] = "level".into());
    assert_refused(0, "wrong shape", |record| rows!(record, F64, "total/mean")[0].push(0.0));
    assert_refused(0, "wrong shape", |record| _ = rows!(record, F64, "total/covariance")[5].pop());
    assert_refused(0, "wrong shape", |record| _ = rows!(record, F32, "shares/slots")[5].pop());
    assert_refused(0, "wrong shape", |record| {
        _ = record.insert("stations/positions".into(), Entry::F64(vec![]))
    });
    assert_refused(0, "wrong type", |record| {
        _ = record.insert("weather/snow".into(), Entry::U8(vec![vec![0]]))
    });
    assert_refused(0, "not finite", |record| rows!(record, F32, "shares/levels")[0][0] = f32::NAN);
    assert_refused(0, "range", |record| rows!(record, F32, "shares/levels")[0][0] = -1.0);
    assert_refused(0, "range", |record| rows!(record, F64, "total/covariance")[1][1] = -1.0);
    assert_refused(0, "range", |record| rows!(record, F64, "dynamics/overdispersion")[0][0] = 0.0);
    assert_refused(1, "range", |record| _ = rows!(record, F32, "generator/head").pop());
    assert_refused(2, "wrong shape", |record| rows!(record, U8, "correction/trees/splits")[0][1] = 200);
    assert_refused(2, "wrong shape", |record| _ = record.remove("flows"));

    let [full, paper] = ["full", "paper"].map(format_1);
    let mixed = Model::from_artifacts(&[&full[..1], &paper[1..]].concat());
    assert!(mixed.err().unwrap().to_string().contains("different models"));
}

#[test]
fn a_part_of_format_1_that_is_cut_short_or_too_long_is_refused() {
    for (preset, part) in
        ["full", "paper"].into_iter().flat_map(|preset| [0, 1, 2].map(|part| (preset, part)))
    {
        let len = format_1(preset)[part].bytes.len();
        for len in [0, 1, len / 2, len - 1, len + 1] {
            let mut artifacts = format_1(preset);
            let mut bytes = artifacts[part].bytes.clone();
            bytes.resize(len, 0);
            artifacts[part] = Artifact::new(PARTS[part], 1, bytes);
            assert!(
                matches!(Model::from_artifacts(&artifacts), Err(ModelError::Artifact(_))),
                "{preset} {part} {len}"
            );
        }
    }
}
