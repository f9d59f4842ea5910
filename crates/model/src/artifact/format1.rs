//! Converts a part from format 1 to the entries of format 2.
//!
//! Format 1 is a sequence of unnamed values in postcard's encoding. This file is its layout, frozen: every name
//! and size is spelled out here, so that no change to the model can alter it.

use postcard::{Error::DeserializeBadEncoding as BadEncoding, Result};
use serde::de::DeserializeOwned;

use super::record::{Element, FLOWS, Record, Rows, text};

/// Runs of `f64`, each with its length.
const DYNAMICS: [(&str, usize); 23] = [
    ("overdispersion", 1),
    ("observation_deviation", 1),
    ("level_deviation", 1),
    ("ar1", 6),
    ("shock_variance_below", 3),
    ("shock_variance_above", 3),
    ("shock_threshold", 1),
    ("process_noise_when_low", 1),
    ("process_noise_when_wet", 1),
    ("process_noise_with_weather", 1),
    ("today", 2),
    ("today_off", 2),
    ("days_off", 2),
    ("day_parts", 2),
    ("sensitivity", 10),
    ("shape_daily", 1),
    ("shape_yearly", 1),
    ("shape_roughness", 1),
    ("weekday_deviation", 1),
    ("weekday_off_deviation", 1),
    ("weather_effects", 9),
    ("weather_deviation", 1),
    ("mean_correction", 1),
];
/// The filter's states.
const BLOCKS: [(&str, usize); 14] = [
    ("level", 1),
    ("ar1", 3),
    ("today", 1),
    ("today_off", 1),
    ("days_off", 1),
    ("day_parts", 5),
    ("weather", 9),
    ("holiday", 1),
    ("holiday_off", 1),
    ("event", 1),
    ("other_flow", 1),
    ("shape", 48),
    ("weekday_off", 7),
    ("weekday_parts", 35),
];
// Each of these lists has its names separated by commas.
const SMOOTHING: &str = "level_half_life,level_prior,profile_half_life,slot_prior,surroundings_prior,\
    two_hours_apart,counterpart,level_carried,profile_carried";
const RESIDUALS: &str = "last_hour,last_hours,last_day,last_days,same_hour,same_part_of_week,same_hour_of_week,\
    responses";
const FEATURES: &str = "last_hour,last_hours,last_day,last_days,same_hour,same_part_of_week,same_hour_of_week,\
    same_slot,neighbours_last_hours,neighbours_profile,response_to_swing,excess_trips,other_flow_last_hour,\
    net_flow,other_flow_last_day,recent_trips,recent_load,profile,expected_trips,lead,hour_of_day,day_off,\
    system_swing";
const DISPERSION_COVARIATES: &str = "constant,overdispersion,novelty,level_error,lead,log_mean";
const PAPER_STABLE: &str = "latitude,longitude,hour sine,hour cosine,weekday sine,weekday cosine,weekend";
const PAPER_LAGS: &str = "last hour,same hour yesterday,mean of the last day,mean of the last week";

/// A one-dimensional array: a version byte, its length, and its values.
type Vector<T> = (u8, usize, Vec<T>);

/// Returns the part's entries, and any bytes that follow it.
pub fn migrate<'a>(part: &str, bytes: &'a [u8]) -> Result<(Record, &'a [u8])> {
    let mut old = Cursor { bytes, record: Record::new(), scope: String::new() };
    let preset = *["full", "paper"].get(old.take::<usize>()?).ok_or(BadEncoding)?;
    old.names("preset", preset);
    match (preset, part) {
        ("full", "anchor") => full_anchor(&mut old)?,
        ("full", "predictor") => {
            old.run::<u8>("anchor_only", 1)?;
            old.flows(full_predictor)?;
        }
        (_, "anchor") => {
            old.run::<f32>("centre", 2)?;
            old.flows(|old| forest(old, PAPER_STABLE))?;
        }
        (_, "predictor") => old.flows(paper_predictor)?,
        _ => old.flows(mapping)?,
    }
    Ok((old.record, old.bytes))
}

fn full_anchor(old: &mut Cursor) -> Result<()> {
    let ids: Rows<String> = old.take()?;
    old.put("stations/ids", ids);
    old.flows(full_flow)?;
    old.optional::<i32>("weather/last_hour", 1)?;
    for name in ["weather/wet_streets", "weather/wet_spell", "weather/snow"] {
        old.run::<f64>(name, 1)?;
    }
    old.optional::<f64>("weather/warmth", 2)
}

fn full_flow(old: &mut Cursor) -> Result<()> {
    DYNAMICS.iter().try_for_each(|(name, len)| old.run::<f64>(&format!("dynamics/{name}"), *len))?;
    let (_, _, means): Vector<f64> = old.take()?;
    let mut means = means.into_iter();
    old.put("total/blocks", text(&BLOCKS.map(|(name, _)| name)));
    old.put("total/mean", BLOCKS.map(|(_, len)| means.by_ref().take(len).collect()).to_vec());
    old.matrix::<f64, 1>("total/covariance")?;
    old.matrix::<f32, 2>("total/slot_averages")?;
    old.optional::<i32>("total/clock", 2)?;
    old.run::<f64>("total/innovation", 1)?;

    SMOOTHING.split(',').try_for_each(|name| old.run::<f32>(&format!("smoothing/{name}"), 1))?;
    old.matrix::<f32, 2>("shares/levels")?;
    old.matrix::<f32, 1>("shares/prior_levels")?;
    old.matrix::<f32, 2>("shares/slots")?;
    old.run::<f32>("shares/fault_rate", 1)?;
    old.matrix::<f32, 1>("shares/excess_trips")?;
    old.optional::<i32>("shares/last_hour", 1)?;

    RESIDUALS.split(',').try_for_each(|name| old.matrix::<f32, 2>(&format!("residuals/{name}")))?;
    old.optional::<i32>("last_hour", 1)
}

fn full_predictor(old: &mut Cursor) -> Result<()> {
    old.names("correction/features", FEATURES);
    old.run::<f32>("correction/coefficients", 23)?;
    trees(old, "correction/trees")?;
    old.names("dispersion/covariates", DISPERSION_COVARIATES);
    old.run::<f32>("dispersion/coefficients", 6)
}

fn paper_predictor(old: &mut Cursor) -> Result<()> {
    forest(old, PAPER_LAGS)?;
    // The second scale, of later hours, is dropped: the first serves every lead.
    let [next, later]: [[f32; 3]; 2] = old.take()?;
    old.put("calibration/scale", vec![vec![next[0]]]);
    old.put("calibration/dispersion", vec![vec![next[1], later[1]]]);
    old.put("calibration/shared_variance", vec![vec![next[2], later[2]]]);
    Ok(())
}

fn forest(old: &mut Cursor, features: &str) -> Result<()> {
    old.names("forest/features", features);
    trees(old, "forest")
}

fn trees(old: &mut Cursor, name: &str) -> Result<()> {
    let edges: Rows<f32> = old.take()?;
    let trees: Vec<(Vec<[u8; 3]>, Vec<f32>)> = old.take()?;
    let (splits, leaves) = trees.into_iter().map(|(splits, leaves)| (splits.concat(), leaves)).unzip();
    old.put(&format!("{name}/edges"), edges);
    old.put::<u8>(&format!("{name}/splits"), splits);
    old.put::<f32>(&format!("{name}/leaves"), leaves);
    Ok(())
}

fn mapping(old: &mut Cursor) -> Result<()> {
    for name in ["centre", "scale"] {
        let (_, _, values): Vector<f32> = old.take()?;
        old.put(name, vec![values]);
    }
    if old.take::<bool>()? {
        ["generator/hidden", "generator/output", "generator/head"]
            .iter()
            .try_for_each(|name| old.matrix::<f32, 1>(name))?;
    }
    // Each feature's mean move under transport is dropped, since nothing read it.
    old.take::<Option<Vector<f32>>>().map(drop)
}

/// Takes values off the front of `bytes`, and puts them in `record` under `scope`.
struct Cursor<'a> {
    bytes: &'a [u8],
    record: Record,
    scope: String,
}

impl Cursor<'_> {
    fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (value, rest) = postcard::take_from_bytes(self.bytes)?;
        self.bytes = rest;
        Ok(value)
    }

    fn put<T: Element>(&mut self, name: &str, rows: Rows<T>) {
        self.record.insert(format!("{}{name}", self.scope), T::entry(rows));
    }

    fn names(&mut self, name: &str, list: &str) {
        self.put(name, vec![list.split(',').map(String::from).collect()]);
    }

    /// The number of flows, then each one.
    fn flows(&mut self, flow: impl Fn(&mut Self) -> Result<()>) -> Result<()> {
        let names = FLOWS.get(..self.take::<usize>()?).ok_or(BadEncoding)?;
        self.put("flows", text(names));
        for name in names {
            self.scope = format!("{name}/");
            flow(self)?;
        }
        self.scope.clear();
        Ok(())
    }

    /// `len` values, without a length in front.
    fn run<T: Element + DeserializeOwned>(&mut self, name: &str, len: usize) -> Result<()> {
        let row = (0..len).map(|_| self.take()).collect::<Result<Vec<T>>>()?;
        self.put(name, vec![row]);
        Ok(())
    }

    /// A flag, then `len` values if it is set.
    fn optional<T: Element + DeserializeOwned>(&mut self, name: &str, len: usize) -> Result<()> {
        let len = if self.take()? { len } else { 0 };
        self.run::<T>(name, len)
    }

    /// A version byte, a shape, and cells of `N` values each.
    fn matrix<T: Element, const N: usize>(&mut self, name: &str) -> Result<()>
    where
        [T; N]: DeserializeOwned,
    {
        let (_, [rows, columns], cells): (u8, [usize; 2], Vec<[T; N]>) = self.take()?;
        if columns == 0 || rows.checked_mul(columns) != Some(cells.len()) {
            return Err(BadEncoding);
        }
        self.put(name, cells.chunks(columns).map(|row| row.as_flattened().to_vec()).collect());
        Ok(())
    }
}
