//! The hours that a trip file really fills, in which no trip means zero.

use dockcast_domain::time::{Clock, DAY, Hour, Span};
use jiff::civil::Date;

/// A day with this share of a typical day's trips is plainly part of the file.
const FULL_SHARE: f64 = 0.2;
/// So is one with this share, if trips start in half of its hours.
const QUIET_SHARE: f64 = 0.02;
/// Thinner days count between two such days that are this many hours apart at most.
const LONGEST_LULL: Hour = 15 * 24;
/// They also count in a month of which this many days do.
const MOST_OF_A_MONTH: usize = 24;
/// A file that spans fewer hours is a file of hours, not of days.
const FEW_HOURS: Hour = 12;
/// The first or last day is cut short if its empty hours should have had this many trips.
const MISSED_TRIPS: f64 = 10.0;

/// The last hour is cut if trips at its own pace would leave so long a stretch at its end empty this seldom.
const CUT_CHANCE: f64 = 0.01;
/// That stretch is at least this share of the hour. Riding dies down toward midnight, and a file that is cut by
/// end time lacks its last minutes' trips, so a day's last hour must lack more.
const CUT_SHARE: f64 = 0.1;
const CUT_SHARE_BEFORE_MIDNIGHT: f64 = 0.33;

/// The trips that start in one hour.
#[derive(Clone, Copy)]
pub struct Starts {
    pub hour: Hour,
    pub trips: u64,
    /// When the last of them starts, in seconds after the start of the hour.
    pub last_second: u16,
}

/// How far an upload is complete.
#[derive(Clone, Copy, Debug)]
pub enum Complete {
    /// The sender has not said. It is not past the start of this hour, which is the running one.
    AtMostUntil(Hour),
    /// The sender says that it is complete up to the start of this hour.
    Until(Hour),
}

impl Complete {
    /// The first hour that is certainly not complete.
    pub fn bound(self) -> Hour {
        let (Self::AtMostUntil(hour) | Self::Until(hour)) = self;
        hour
    }
}

/// A local day with trips.
struct Day<'a> {
    date: Date,
    span: Span,
    hours: &'a [Starts],
    trips: f64,
}

/// `starts` has the trips of each hour that has any, ascending.
pub fn covered(starts: &[Starts], clock: &Clock, complete: Complete) -> Vec<Span> {
    let starts = &starts[..starts.partition_point(|starts| starts.hour <= complete.bound())];
    let days = filled(local_days(starts, clock));
    let (Some(first), Some(last)) = (days.first(), days.last()) else { return Vec::new() };
    let used = Span::new(first.hours[0].hour, last.hours[last.hours.len() - 1].hour + 1);
    let is_cut =
        |day, empty| used.to - used.from < FEW_HOURS || missed_trips(day, empty, &days) >= MISSED_TRIPS;
    let from = if is_cut(first, Span::new(first.span.from, used.from)) { used.from } else { first.span.from };
    let to = match complete {
        // The sender's word covers the quiet hours after the last trip, but a mistyped date must not cover weeks.
        Complete::Until(hour) if hour - used.to <= DAY => hour,
        _ if used.to < last.span.to && !is_cut(last, Span::new(used.to, last.span.to)) => last.span.to,
        _ => used.to - Hour::from(is_cut_within(last, &days)),
    };
    let bounds = Span::new(from, to.min(complete.bound()));
    (days.chunk_by(|day, next| day.span.to == next.span.from))
        .map(|run| {
            let end = run[run.len() - 1].span.to;
            Span::new(run[0].span.from, if end == last.span.to { to } else { end }).intersect(bounds)
        })
        .filter(|span| !span.is_empty())
        .collect()
}

/// Whether the file was exported in the middle of the last hour in which `day` has trips.
fn is_cut_within(day: &Day, days: &[Day]) -> bool {
    let last = day.hours[day.hours.len() - 1];
    if last.hour + 1 == day.span.to && day.date == day.date.last_of_month() {
        // It is a monthly file, and ends where it should.
        return false;
    }
    let earlier = || days.iter().flat_map(|day| day.hours).filter(|starts| starts.hour != last.hour);
    // Times may be rounded, so a whole hour's trips reach only as far as those of the other hours do.
    let whole = match earlier().map(|starts| starts.last_second).max() {
        Some(second) => second,
        None if last.last_second == 0 => 0,
        None => 3599,
    };
    let empty = 1.0 - (f64::from(last.last_second) + 1.0) / (f64::from(whole) + 1.0);
    let least = if last.hour + 1 == day.span.to { CUT_SHARE_BEFORE_MIDNIGHT } else { CUT_SHARE };
    let before =
        earlier().next_back().filter(|starts| starts.hour + 1 == last.hour).map_or(0, |starts| starts.trips);
    // A few trips in the hour's first minutes tell little, but the hour before tells what to expect, to within half.
    let chance = (1.0 - empty).powf(last.trips as f64).min((-empty * before as f64 / 2.0).exp());
    empty >= least && chance < CUT_CHANCE
}

fn local_days<'a>(mut starts: &'a [Starts], clock: &Clock) -> Vec<Day<'a>> {
    let mut days = Vec::new();
    while let Some(&Starts { hour: first, .. }) = starts.first() {
        let (span, hours);
        span = clock.day_around(first);
        (hours, starts) = starts.split_at(starts.partition_point(|starts| starts.hour < span.to).max(1));
        let trips = hours.iter().map(|starts| starts.trips as f64).sum();
        days.push(Day { date: clock.date(first), span, hours, trips });
    }
    days
}

/// Leaves out the days that hold only strays.
fn filled(days: Vec<Day>) -> Vec<Day> {
    let typical = typical_trips(&days);
    let is_full =
        |day: &&Day| day.trips >= typical * if day.hours.len() >= 12 { QUIET_SHARE } else { FULL_SHARE };
    let full: Vec<Hour> = days.iter().filter(is_full).map(|day| day.span.from).collect();
    let is_within = |day: &Day| match full.binary_search(&day.span.from) {
        Ok(_) => true,
        Err(next) => next > 0 && full.get(next).is_some_and(|after| after - full[next - 1] <= LONGEST_LULL),
    };
    let mut keep = Vec::new();
    for month in days.chunk_by(|a, b| a.date.first_of_month() == b.date.first_of_month()) {
        let is_whole = month.iter().filter(|day| is_within(day)).count() >= MOST_OF_A_MONTH;
        keep.extend(month.iter().map(|day| is_whole || is_within(day)));
    }
    days.into_iter().zip(keep).filter_map(|(day, keep)| keep.then_some(day)).collect()
}

/// The size of the day on which the median trip starts, which any number of stray days hardly moves.
fn typical_trips(days: &[Day]) -> f64 {
    let mut sizes: Vec<f64> = days.iter().map(|day| day.trips).collect();
    sizes.sort_by(f64::total_cmp);
    let mut to_half = sizes.iter().sum::<f64>() / 2.0;
    let passes_half = |size: &f64| {
        to_half -= size;
        to_half <= 0.0
    };
    sizes.into_iter().find(passes_half).unwrap_or(0.0)
}

/// The trips that `day` should have had in its `empty` hours, by its other hours and the other days' rhythm.
fn missed_trips(day: &Day, empty: Span, days: &[Day]) -> f64 {
    // With no other day to go by, nights are quiet and the rest is level.
    let mut rhythm: [f64; 24] = std::array::from_fn(|hour| if (6..23).contains(&hour) { 0.2 } else { 0.02 });
    let slot = |day: &Day, hour: Hour| (hour - day.span.from).clamp(0, 23) as usize;
    for other in days.iter().filter(|other| other.span != day.span) {
        other.hours.iter().for_each(|starts| rhythm[slot(other, starts.hour)] += starts.trips as f64);
    }
    let weight = |span: Span| span.hours().map(|hour| rhythm[slot(day, hour)]).sum::<f64>();
    day.trips * weight(empty) / (weight(day.span) - weight(empty))
}
