//! The riders who come to a station in an hour, as a Poisson process.

/// Keeps the Poisson weights well within range, and the series short.
const MOST_RIDERS_A_SLICE: f32 = 16.0;
/// Past this, an hour's outcome no longer depends on the number of riders.
const MOST_RIDERS_AN_HOUR: f32 = 2_000.0;
/// The Poisson series ends where its tail holds less than this.
const NEGLIGIBLE: f64 = 1e-7;

/// An hour's riders, in equal slices of time.
pub struct RiderProcess {
    pub slices: usize,
    /// The chance that a rider takes a bike.
    pub takes: f32,
    /// The chance that a rider brings one.
    pub brings: f32,
    /// By `n`: the chances of exactly `n` riders in a slice, and of more.
    pub counts: Vec<(f32, f32)>,
}

impl RiderProcess {
    /// Takes the hour's mean departures and arrivals.
    pub fn new(departures: f32, arrivals: f32) -> Self {
        let riders = departures + arrivals;
        let slices = (riders.min(MOST_RIDERS_AN_HOUR) / MOST_RIDERS_A_SLICE).ceil().max(1.0);
        let mean = f64::from(riders.min(MOST_RIDERS_AN_HOUR) / slices);
        let (mut exactly, mut more, mut counts) = ((-mean).exp(), 1.0, Vec::new());
        while more > NEGLIGIBLE {
            more -= exactly;
            counts.push((exactly as f32, more.max(0.0) as f32));
            exactly *= mean / counts.len() as f64;
        }
        let takes = if riders > 0.0 { departures / riders } else { 0.5 };
        Self { slices: slices as usize, takes, brings: 1.0 - takes, counts }
    }
}
