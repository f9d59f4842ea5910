//! A town with a park that fills in summer, forecast weeks after its last count.

use std::f64::consts::TAU;

use super::*;

const PARK: usize = 0;

/// From -1 in January to 1 in July.
fn summer(hour: Hour) -> f64 {
    -(TAU * (f64::from(hour) / 24.0 - 15.0) / 365.2425).cos()
}

/// Summer brings more trips, most of all at the park and in the evening.
fn rate(hour: Hour, station: usize) -> f64 {
    let (daylight, lift) = match hour % 24 {
        7..18 => (1.0, 0.3),
        18..22 => (0.6, 0.7),
        _ => (0.15, 0.3),
    };
    4.0 * daylight * (summer(hour) * (lift + if station == PARK { 0.8 } else { 0.0 })).exp()
}

fn seasonal(from: Hour, to: Hour) -> Panel {
    let mut random = stream(1, "seasons");
    let departures = Array2::from_shape_fn(((to - from) as usize, STATIONS), |(row, station)| {
        random.sample::<f64, _>(Poisson::new(rate(from + row as Hour, station)).unwrap()) as f32
    });
    Panel { covariates: consecutive(from, to - from), departures, arrivals: None, stock: Vec::new() }
}

/// Fifteen months up to late March, after `edit`. The last two weeks are the target.
fn years(edit: impl Fn(&mut Panel)) -> Dataset {
    let mut all = seasonal(THIS_YEAR - 65 * WEEK, THIS_YEAR);
    edit(&mut all);
    let hours = all.covariates.iter().zip(all.departures.rows());
    let hours = hours.map(|(&covariates, counts)| SystemHour {
        covariates,
        departures: counts.sum(),
        stations: STATIONS as f32,
    });
    let target = all.rows(63 * WEEK as usize..65 * WEEK as usize);
    let years = Years { latitude: None, hours: hours.collect(), sample: Some(all) };
    Dataset { source: None, target, years, ..town() }
}

/// Over a week ten weeks ahead, forecast over true trips: in all, at the park, and in the evenings.
fn ratios(state: &ModelState) -> [f64; 3] {
    let from = THIS_YEAR + 10 * WEEK;
    let mean = state.forecast(&consecutive(from, WEEK), &ALL).departures.mean;
    let parts: [fn(usize, usize) -> bool; 3] =
        [|_, _| true, |station, _| station == PARK, |_, hour| (18..22).contains(&(hour % 24))];
    parts.map(|is_in| {
        let cells = mean.indexed_iter().filter(|((station, hour), _)| is_in(*station, *hour));
        let (forecast, truth) = cells.fold((0.0, 0.0), |sums, ((station, hour), &mean)| {
            (sums.0 + f64::from(mean), sums.1 + rate(from + hour as Hour, station))
        });
        forecast / truth
    })
}

fn ahead(dataset: &Dataset) -> (Model, [f64; 3]) {
    let model = fit(dataset, Method::FineTune, Preset::Full).unwrap().0;
    let ratios = ratios(&replayed(&model, dataset));
    (model, ratios)
}

#[test]
fn the_level_the_evenings_and_the_park_follow_the_season_and_survive_storage() {
    let dataset = years(|_| {});
    let (model, [all, park, evenings]) = ahead(&dataset);
    let (_, [blind, blind_park, blind_evenings]) =
        ahead(&Dataset { years: Years::default(), ..dataset.clone() });
    assert!((all - 1.0).abs() < 0.1, "{all}");
    // One year is shrunk, so a part's share has most of its swing and not all.
    for (share, blind_share) in [(park / all, blind_park / blind), (evenings / all, blind_evenings / blind)] {
        assert!(share.ln().abs() < 0.4 * blind_share.ln().abs(), "{share} {blind_share}");
    }

    let stored = Model::from_artifacts(&model.to_artifacts()).unwrap();
    assert_eq!(ratios(&replayed(&stored, &dataset)), [all, park, evenings]);
}

#[test]
fn last_years_faults_and_closures_make_no_season() {
    let (_, clean) = ahead(&years(|_| {}));
    let same_week_last_year = ((65 + 10 - 52) * WEEK) as usize;
    let (_, spiked) = ahead(&years(|all| all.departures[[same_week_last_year + 19, PARK]] = 1e6));
    assert!(
        clean.iter().zip(spiked).all(|(clean, spiked)| (spiked / clean - 1.0).abs() < 0.03),
        "{clean:?} {spiked:?}"
    );
    let closed = same_week_last_year - 100..same_week_last_year + 250;
    let (_, closed) = ahead(&years(|all| all.departures.slice_mut(s![closed.clone(), PARK]).fill(0.0)));
    assert!((closed[1] / closed[0] / (clean[1] / clean[0]) - 1.0).abs() < 0.08, "{clean:?} {closed:?}");
}
