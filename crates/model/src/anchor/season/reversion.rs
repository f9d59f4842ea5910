//! How fast a running estimate gives way to what is normal for the time of year.

/// A log estimate that is this far from normal is pulled hardest. One much further off has changed for good.
const LASTING_GAP: f32 = 1.0;

/// The settings for one kind of estimate, such as the stations' levels.
#[derive(Clone, Copy)]
pub struct Reversion {
    /// The share of the gap to normal that is closed in the end, from 0 to 1.
    pub most: f64,
    /// The lead by which half of that is closed, in days.
    pub half_way: f64,
    /// The mean age of the counts behind the estimate, in days.
    pub memory: f64,
    /// The share of earlier years' change with the season that is expected again, from 0 to 1.
    pub recurring: f64,
}

impl Reversion {
    /// The share of the gap that is closed at a lead, in days.
    pub fn pull(self, lead: f64) -> f64 {
        self.most * lead / (lead + self.half_way)
    }
}

/// The part of a log estimate's gap to normal that is taken to pass.
pub fn passing(gap: f32) -> f32 {
    gap / (1.0 + (gap / LASTING_GAP).powi(2))
}
