//! Sets of hours.

use super::hours::{Hour, Span, hull};

/// A set of hours, as runs that ascend and do not touch.
#[derive(Default)]
pub struct Spans(Vec<Span>);

impl Spans {
    /// The hours of any of `spans`, which may overlap and come in any order.
    pub fn new(spans: impl Iterator<Item = Span>) -> Self {
        let mut spans: Vec<_> = spans.filter(|span| !span.is_empty()).collect();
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

    /// The parts of its runs that lie within `span`, earliest first.
    pub fn within(&self, span: Span) -> impl DoubleEndedIterator<Item = Span> {
        let first = self.0.partition_point(|run| run.to <= span.from);
        let end = self.0.partition_point(|run| run.from < span.to);
        self.0[first.min(end)..end].iter().map(move |run| run.intersect(span)).filter(|run| !run.is_empty())
    }

    /// From its first hour to its last.
    pub fn extent(&self) -> Option<Span> {
        hull(self.0.first().copied(), self.0.last().copied())
    }

    /// How many hours it has.
    pub fn hours(&self) -> usize {
        self.0.iter().map(|run| run.len()).sum()
    }

    /// How many of its hours lie within `span`.
    pub fn hours_within(&self, span: Span) -> usize {
        self.within(span).map(Span::len).sum()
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
