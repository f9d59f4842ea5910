//! Rolling origins: forecast, then see the hour, then forecast again.

use dockcast_domain::time::DAY;
use ndarray::ArrayView1;

use crate::{
    Covariates, FlowForecast, Forecast, ModelState, Panel, Scorer, Scores, WeekAverage,
    evaluation::scores::Point,
};

/// A model's state, or a baseline's.
pub(crate) trait Forecaster {
    fn see(&mut self, panel: &Panel, row: usize);
    fn ahead(&self, moments: &[Covariates], active: &[bool]) -> Forecast;
    /// A forecast that ends with the last of `moments`. It may leave out the others.
    fn last(&self, moments: &[Covariates], active: &[bool]) -> Forecast;

    /// Whether [`Self::last`] has to forecast all the hours before.
    fn feeds_on_itself(&self) -> bool {
        false
    }

    fn see_all(&mut self, panel: &Panel) {
        (0..panel.covariates.len()).for_each(|row| self.see(panel, row));
    }
}

impl Forecaster for ModelState {
    fn see(&mut self, panel: &Panel, row: usize) {
        self.observe(panel, row);
    }

    fn ahead(&self, moments: &[Covariates], active: &[bool]) -> Forecast {
        self.forecast(moments, active)
    }

    fn last(&self, moments: &[Covariates], active: &[bool]) -> Forecast {
        self.forecast_last(moments, active)
    }

    fn feeds_on_itself(&self) -> bool {
        matches!(self, Self::Paper(_))
    }
}

impl Forecaster for WeekAverage {
    fn see(&mut self, panel: &Panel, row: usize) {
        self.observe(&panel.covariates[row], panel.departures.row(row));
    }

    fn ahead(&self, moments: &[Covariates], _: &[bool]) -> Forecast {
        self.forecast(moments)
    }

    fn last(&self, moments: &[Covariates], _: &[bool]) -> Forecast {
        self.forecast(&moments[moments.len() - 1..])
    }
}

/// Scores one hour of a forecast, for each active station whose count is known.
pub(crate) fn score_hour<'a>(
    (forecast, hour): (&'a FlowForecast, usize),
    actual: ArrayView1<'a, f32>,
    active: &'a [bool],
    point: Point,
) -> impl Iterator<Item = (usize, Scorer)> + 'a {
    let known = actual.into_iter().enumerate().filter(|&(station, count)| active[station] && !count.is_nan());
    known.map(move |(station, &count)| (station, Scorer::of(count, forecast.at(station, hour), point)))
}

/// Each hour's departures are forecast twice: one hour ahead, and from the start of its 24 hours of the test.
fn held_out(mut forecaster: impl Forecaster, test: &Panel, active: &[bool]) -> Scores {
    let (mut all, hours) = (Scorer::default(), test.covariates.len());
    for origin in 0..hours {
        let day = (origin % DAY as usize == 0).then_some(hours.min(origin + DAY as usize));
        for end in day.into_iter().chain([origin + 1]) {
            let forecast = forecaster.ahead(&test.covariates[origin..end], active).departures;
            for row in origin..end {
                let scored =
                    score_hour((&forecast, row - origin), test.departures.row(row), active, Point::Median);
                scored.for_each(|(_, one)| all.merge(&one));
            }
        }
        forecaster.see(test, origin);
    }
    all.scores()
}

/// `tracker` has seen everything before `test`.
pub fn held_out_scores(tracker: ModelState, test: &Panel, active: &[bool]) -> Scores {
    held_out(tracker, test, active)
}

/// The same, for the hour-of-week average that has seen `history`, oldest first.
pub fn held_out_baseline(history: &[&Panel], test: &Panel, active: &[bool]) -> Scores {
    let mut average = WeekAverage::new(active.len());
    history.iter().for_each(|panel| average.see_all(panel));
    held_out(average, test, active)
}
