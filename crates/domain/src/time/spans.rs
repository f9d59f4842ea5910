//! Sets of hours.

use super::hours::{Hour, Span};

/// A set of hours, as runs that ascend and do not touch.
pub struct Spans(Vec<Span>);

impl Spans {
    /// The hours of any of `spans`, which may overlap and come in any order.
    pub fn new(spans: impl Iterator<Item = Span>) -> Self {
        let mut spans: Vec<_> = spans.collect();
        spans.sort_unstable();
        spans.dedup_by(|later, earlier| {
            let touches = later.from <= earlier.to;
            if touches {
                earlier.to = earlier.to.max(later.to);
            }
            touches
        });
        Self(spans)
    }

    /// Its runs, earliest first.
    pub fn runs(&self) -> &[Span] {
        &self.0
    }

    /// Whether it has this hour.
    pub fn contains(&self, hour: Hour) -> bool {
        self.0.get(self.0.partition_point(|run| run.to <= hour)).is_some_and(|run| run.contains(hour))
    }

    /// How many of its hours lie within `span`.
    pub fn hours_within(&self, span: Span) -> usize {
        self.0.iter().map(|run| run.intersect(span).len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_that_touch_or_overlap_become_one_run() {
        let set =
            Spans::new([(8, 9), (1, 5), (2, 3), (5, 6)].into_iter().map(|(from, to)| Span::new(from, to)));
        assert_eq!(set.runs(), [Span::new(1, 6), Span::new(8, 9)]);
        assert_eq!([0, 1, 6, 8].map(|hour| set.contains(hour)), [false, true, false, true]);
        assert_eq!(set.hours_within(Span::new(4, 20)), 3);
    }
}
