//! Which stations an import's packed days name, and when.

use dockcast_domain::{
    stations::Use,
    time::{Hour, Span, hull},
};
use foldhash::HashMap;

/// The use that packed days make of rows, by key.
#[derive(Default)]
pub struct Named(pub(super) HashMap<u32, Use>);

impl Named {
    pub fn add(&mut self, key: u32, hour: Hour, departs: bool) {
        let ([seen, departed], hour) = (self.0.entry(key).or_default(), Some(Span::new(hour, hour + 1)));
        (*seen, *departed) = (hull(*seen, hour), hull(*departed, hour.filter(|_| departs)));
    }
}
