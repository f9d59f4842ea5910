//! From one station's changes of stock to its riders.
//!
//! A change between two polls is arrivals less departures, so it is a Skellam count, with vans and glitches as its
//! outliers. Trips that cancel out are not seen, and their expected number follows from the two rates.

use super::digest::{HOUR_SECONDS, HourDigest, Jump, PARTS, StationDigest};

/// Visits an hour by which a van, or a glitch, moves a given large number of bikes in a given direction.
const VAN_RATE: f32 = 1.5e-3;
/// How much sooner a van comes to a station that has run out.
const VAN_URGENCY: f32 = 4.0;
/// The chance that a rider has one more companion.
const COMPANION: f32 = 0.2;
/// Riders come in bunches of about this length, as from a train.
const BUNCH_HOURS: f32 = 5.0 / 60.0;
/// The most that such a bunch adds to the time without bikes or docks, as a share of its length.
const BUNCH_LOSS: f32 = 0.75;
/// The greatest share of the expected trips that is taken to have cancelled out.
const MOST_HIDDEN: f32 = 0.85;

pub fn hours(seconds: u16) -> f32 {
    f32::from(seconds) / HOUR_SECONDS as f32
}

/// What the polls showed of one station in one hour. Pairs are for departures, then arrivals.
#[derive(Clone, Copy, Default)]
pub struct Sighted {
    /// In hours, as are the next two. The intervals of vans do not count.
    pub watched: f32,
    interval: f32,
    still: f32,
    /// The riders who showed as a change of stock.
    pub riders: [f32; 2],
    /// The bikes that vans took, and brought.
    pub vans: [f32; 2],
    /// The share of the watched time in which it was empty, and full.
    pub out: [f32; 2],
    /// The hours of `still` in which it was empty or full.
    still_out: f32,
}

impl Sighted {
    /// `rates` are each station's expected riders an hour.
    pub fn all(digest: &HourDigest, rates: impl Fn(usize) -> [f32; 2]) -> Vec<Self> {
        let stations = digest.stations.iter().enumerate();
        let mut all: Vec<Self> = stations.map(|(index, station)| Self::new(station, rates(index))).collect();
        for jump in &digest.jumps {
            let (index, flow) = (jump.station as usize, usize::from(jump.bikes > 0));
            let had_run_out = digest.stations[index].out_at_one[1 - flow] > 0;
            let van = van_probability(jump, rates(index)[flow], had_run_out);
            let bikes = jump.bikes.abs() as f32 * f32::from(jump.seconds[1]) / f32::from(jump.seconds[0]);
            all[index].riders[flow] += (1.0 - van) * bikes;
            all[index].vans[flow] += van * bikes;
            // A van hides the riders of its interval.
            all[index].watched = (all[index].watched - van * hours(jump.seconds[1])).max(0.0);
        }
        all
    }

    fn new(station: &StationDigest, [departures, arrivals]: [f32; 2]) -> Self {
        if station.watched == 0 {
            return Self::default();
        }
        let (watched, interval) = (hours(station.watched), hours(station.interval));
        // A bike may have come and gone between two polls that both show none.
        let pairs = departures * arrivals * interval * interval;
        let at_both_ends = 1.0 - pairs / (6.0 + 2.0 * pairs);
        let bunch = interval.min(BUNCH_HOURS);
        let out = |side: usize| {
            // A station that was out at one end was so for half of the interval. And the bunch of riders that emptied
            // it had more in it, who found nothing.
            let riders = [departures, arrivals][side] * bunch;
            let at_one_end = 0.5 + BUNCH_LOSS * bunch / interval * riders / (1.0 + riders);
            let out = at_both_ends * hours(station.out_at_both[side])
                + at_one_end * hours(station.out_at_one[side]);
            (out / watched).min(1.0)
        };
        Self {
            watched,
            interval,
            still: hours(station.still),
            riders: station.changes.map(|parts| f32::from(parts) / PARTS),
            vans: [0.0; 2],
            out: [0, 1].map(out),
            still_out: hours(
                station.out_at_both[0].saturating_add(station.out_at_both[1]).min(station.still),
            ),
        }
    }

    /// The expected trips of the watched time, at these rates an hour, with those that cancelled out. The caller
    /// will multiply them by at most `bias`.
    pub fn trips(&self, [departures, arrivals]: [f32; 2], bias: f32) -> [f32; 2] {
        let product = departures * arrivals * self.interval * self.interval;
        let [free, bound, changed] =
            [self.still - self.still_out, self.still_out, (self.watched - self.still).max(0.0)]
                .map(|hours| hours / self.interval.max(f32::MIN_POSITIVE));
        let change = (self.riders[0] + self.riders[1]) / changed.max(f32::MIN_POSITIVE);
        // At an empty station the arrival must come first, which rules out half of the orders.
        let hidden = free * hidden_pairs(product, 0.0)
            + bound * hidden_pairs(0.5 * product, 0.0)
            + changed * hidden_pairs(product, change.max(1.0));
        // Trips that nobody saw must not explain all that the rates expect, or each would raise the other without end.
        let served = (departures * arrivals).sqrt() * (1.0 - self.out[0]) * (1.0 - self.out[1]);
        self.riders.map(|riders| riders + hidden.min(MOST_HIDDEN * served * self.watched / bias.max(1.0)))
    }
}

/// The expected lesser of two Poisson counts, given their difference and the product of their means. It is a ratio of
/// Bessel functions, for which this is Amos's lower bound.
fn hidden_pairs(product: f32, difference: f32) -> f32 {
    2.0 * product / (difference + 0.5 + ((difference + 1.5).powi(2) + 4.0 * product).sqrt())
}

/// Weighs a van against riders, whose number has a geometric tail because they come in groups and rushes.
fn van_probability(jump: &Jump, rate: f32, had_run_out: bool) -> f32 {
    let length = hours(jump.seconds[0]);
    let any = rate * length / (1.0 + rate * length);
    let more = any.max(COMPANION);
    let riders = any * (1.0 - more) * more.powi(jump.bikes.abs() - 1);
    let van = VAN_RATE * length * if had_run_out { VAN_URGENCY } else { 1.0 };
    van / (van + riders)
}

/// The product of two pairs, flow by flow.
pub fn times(one: [f32; 2], other: [f32; 2]) -> [f32; 2] {
    [one[0] * other[0], one[1] * other[1]]
}
