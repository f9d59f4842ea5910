//! Tells the sender which of an upload's hours are held back as implausible.

use dockcast_domain::{
    notes::cap,
    time::{Span, hull},
};
use dockcast_model::Implausibility;

use crate::{
    error::Result,
    history::History,
    store::{Change, imports::Summary},
};

const NOTED_SPANS: usize = 5;

/// `history` is from before `change`, which has stored the upload's counts.
pub async fn report(history: &History, change: &mut Change, summary: &mut Summary) -> Result<()> {
    let Some(covered) = hull(summary.coverage.first().copied(), summary.coverage.last().copied()) else {
        return Ok(());
    };
    let screening = history.screen_change(change).await?;
    let is_covered = |span: Span| summary.coverage.iter().any(|covered| !covered.intersect(span).is_empty());
    let found = screening.implausible_within(covered).filter(|hours| is_covered(hours.span));
    summary.implausible = found.map(|hours| (hours.span, hours.reason)).collect();
    let findings = [
        (Implausibility::Silence, "No trips, or next to none, are recorded where many were expected, from"),
        (Implausibility::Stray, "A few stray counts lie a day or more from all others, from"),
    ];
    for (reason, finding) in findings {
        let spans = summary.implausible.iter().filter(|(_, found)| *found == reason);
        let mut windows: Vec<_> = spans.map(|(span, _)| history.clock.window(*span).to_string()).collect();
        cap(&mut windows, NOTED_SPANS);
        if !windows.is_empty() {
            let windows = windows.join(", ");
            summary.report.notes.push(format!(
                "{finding} {windows}. Those hours are stored, but not learnt from unless you confirm them."
            ));
        }
    }
    Ok(())
}
