//! The riders who come to a station, as a Poisson process.

/// Keeps the Poisson weights well within range, and the series short.
const MOST_RIDERS_A_SLICE: f32 = 16.0;
/// Past this, a period's outcome no longer depends on the number of riders.
const MOST_RIDERS_A_PERIOD: f32 = 2_000.0;
/// The Poisson series ends where its tail holds less than this.
const NEGLIGIBLE: f64 = 1e-7;

/// An hour, or a part of one, in which riders come at a steady rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    /// Its length.
    pub hours: f32,
    /// Mean departures an hour.
    pub departures: f32,
    /// Mean arrivals an hour.
    pub arrivals: f32,
}

/// A period's riders, in equal slices of time.
pub struct RiderProcess {
    pub slices: usize,
    pub hours_a_slice: f32,
    /// The chance that a rider takes a bike.
    pub takes: f32,
    /// The chance that a rider brings one.
    pub brings: f32,
    /// By `n`: the chances of exactly `n` riders in a slice, and of more.
    pub counts: Vec<(f32, f32)>,
}

impl RiderProcess {
    pub fn new(&Period { hours, departures, arrivals }: &Period) -> Self {
        let rate = departures + arrivals;
        let riders = (rate * hours).min(MOST_RIDERS_A_PERIOD);
        let slices = (riders / MOST_RIDERS_A_SLICE).ceil().max(1.0);
        let mean = f64::from(riders / slices);
        let (mut exactly, mut more, mut counts) = ((-mean).exp(), 1.0, Vec::new());
        while more > NEGLIGIBLE {
            more -= exactly;
            counts.push((exactly as f32, more.max(0.0) as f32));
            exactly *= mean / counts.len() as f64;
        }
        let takes = if rate > 0.0 { departures / rate } else { 0.5 };
        Self { slices: slices as usize, hours_a_slice: hours / slices, takes, brings: 1.0 - takes, counts }
    }
}
