//! The container of format 2: named, typed rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The names of a model's parts, in the order in which they are written.
pub const PARTS: [&str; 3] = ["anchor", "generator-transport", "predictor"];
/// The names of the flows. A model has the first, or both.
pub const FLOWS: [&str; 2] = ["departures", "arrivals"];

/// One part's entries. The order of names makes its bytes deterministic.
pub type Record = BTreeMap<String, Entry>;
/// Rows may differ in length.
pub type Rows<T> = Vec<Vec<T>>;

/// A variant's index is stored, so new ones go last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    F32(Rows<f32>),
    F64(Rows<f64>),
    I32(Rows<i32>),
    U8(Rows<u8>),
    Text(Rows<String>),
}

/// A type that an entry can hold.
pub trait Element: Clone + 'static {
    fn entry(rows: Rows<Self>) -> Entry;

    /// None if the entry holds another type, or a number that is not finite.
    fn rows(entry: Entry) -> Option<Rows<Self>>;
}

macro_rules! element {
    ($type:ty, $variant:ident, $is_sound:expr) => {
        impl Element for $type {
            fn entry(rows: Rows<Self>) -> Entry {
                Entry::$variant(rows)
            }

            fn rows(entry: Entry) -> Option<Rows<Self>> {
                let Entry::$variant(rows) = entry else { return None };
                rows.iter().flatten().all($is_sound).then_some(rows)
            }
        }
    };
}

element!(f32, F32, |value| value.is_finite());
element!(f64, F64, |value| value.is_finite());
element!(i32, I32, |_| true);
element!(u8, U8, |_| true);
element!(String, Text, |_| true);

/// Names as one row of text.
pub fn text(names: &[&str]) -> Rows<String> {
    vec![names.iter().map(|&name| name.into()).collect()]
}
