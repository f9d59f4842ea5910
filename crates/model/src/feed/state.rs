//! What is remembered of a feed, hour by hour. It needs no fitted model.

use dockcast_domain::time::Hour;
use ndarray::{Array2, ArrayView1};

use super::{
    demand::{DemandRates, Served},
    digest::{HourDigest, Reading},
    habits::Habits,
    inference::Inference,
    sighted::{Sighted, hours, times},
    stall::Stall,
};
use crate::{
    anchor::{
        calendar,
        shares::{counts::DecayedCounts, state::is_known},
    },
    data::{Covariates, Panel},
    stock::{MOST_BIKES, Period, Report, Room},
};

/// In judging how busy a station's hour was for one flow: the weight of that flow's own trips beside the other's, and
/// the trips' worth of belief that it was as expected.
const OWN_WITNESS: f32 = 0.1;
const WITNESS_PRIOR: f32 = 0.7;
/// A station that seems never to have had a bike still had one for this share of the hour, if anyone took it.
const LEAST_STOCKED: f32 = 0.02;
/// In hours. An older reading has no say in a forecast of trips.
const OLDEST_READING: f32 = 3.0;

/// What one hour gave. Pairs are for departures, then arrivals.
pub struct FeedHour {
    /// By station: its count where there is one, and else what was inferred; NaN with neither.
    pub trips: [Vec<f32>; 2],
    /// Those of the stations that were watched, each with its index.
    pub shortages: Vec<(usize, Shortage)>,
}

/// A station's hour without bikes, and without free docks. The part that was watched stands for all of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shortage {
    /// The hours for which it was empty, and full.
    pub hours: [f32; 2],
    /// The riders who are estimated to have come in that time.
    pub lost: [f32; 2],
}

/// A station's last reading, as the start of a forecast.
pub(super) struct Start {
    pub reading: Reading,
    /// In hours.
    pub age: f32,
}

impl Start {
    pub fn room(&self) -> Room {
        Room::holding(self.reading.bikes.into(), self.reading.docks.map(u32::from))
    }

    /// Riders are taken to have come since the reading as they will in the `first` period ahead.
    pub fn report(&self, first: Period) -> Report {
        Report {
            bikes: self.reading.bikes.into(),
            unchanged: Vec::new(),
            unseen: vec![Period { hours: self.age, ..first }],
        }
    }
}

/// Demand, habits and the last reading of every station.
#[derive(Clone, Debug)]
pub struct FeedState {
    pub(super) demand: [DemandRates; 2],
    pub(super) habits: Habits,
    inference: Inference,
    stall: Stall,
    /// The last hour with polls.
    polled: Option<Hour>,
    /// By station: its last reading in that hour, with the seconds from then to the hour's end.
    readings: Vec<Option<(Reading, u16)>>,
    last_inferred: Option<Hour>,
}

impl FeedState {
    /// For a list of so many stations, with nothing seen.
    pub fn new(stations: usize) -> Self {
        Self {
            demand: [(); 2].map(|()| DemandRates::new(stations)),
            habits: Habits::new(stations),
            inference: Inference::new(stations),
            stall: Stall::default(),
            polled: None,
            readings: vec![None; stations],
            last_inferred: None,
        }
    }

    /// The last hour from whose polls trips could be inferred.
    pub fn last_inferred(&self) -> Option<Hour> {
        self.last_inferred
    }

    /// The hour since which no station's stock has changed, if riders would surely have changed some.
    pub fn stalled_since(&self) -> Option<Hour> {
        self.stall.since()
    }

    /// Whether a feed has shown anything yet.
    pub(super) fn has_stock(&self) -> bool {
        self.polled.is_some()
    }

    /// What a station holds at the start of the hour `from`, if it was read shortly before.
    pub(super) fn start(&self, station: usize, from: Hour) -> Option<Start> {
        let hour = self.polled.filter(|_| self.stalled_since().is_none())?;
        let (reading, seconds) = self.readings[station]?;
        let age = hours(seconds) + (from - hour - 1) as f32;
        ((0.0..=OLDEST_READING).contains(&age) && u32::from(reading.bikes) <= MOST_BIKES)
            .then_some(Start { reading, age })
    }

    /// Takes in every row of a panel, and returns it with inferred trips where it has no counts.
    pub fn complete(&mut self, panel: &Panel) -> Panel {
        let mut flows = [(); 2].map(|()| Array2::from_elem(panel.departures.dim(), f32::NAN));
        for row in 0..panel.covariates.len() {
            for (flow, trips) in flows.iter_mut().zip(self.observe(panel, row).trips) {
                flow.row_mut(row).assign(&ArrayView1::from(&trips));
            }
        }
        let [departures, arrivals] = flows;
        let arrivals = Some(arrivals).filter(|counts| counts.iter().any(|&count| is_known(count)));
        Panel { covariates: panel.covariates.clone(), departures, arrivals, stock: Vec::new() }
    }

    /// Takes in one row of a panel, whose columns are the stations that the state was made for.
    pub fn observe(&mut self, panel: &Panel, row: usize) -> FeedHour {
        let counts = panel
            .flows_in(row)
            .map(|flow| flow.map_or_else(|| vec![f32::NAN; self.readings.len()], |counts| counts.to_vec()));
        let digest = panel.stock.get(row).filter(|digest| !digest.is_empty());
        if digest.is_none() && !counts[0].iter().any(|&count| is_known(count)) {
            return FeedHour { trips: counts, shortages: Vec::new() };
        }
        self.observe_hour(&panel.covariates[row], counts, digest)
    }

    fn observe_hour(
        &mut self,
        covariates: &Covariates,
        mut trips: [Vec<f32>; 2],
        digest: Option<&HourDigest>,
    ) -> FeedHour {
        let slot = calendar::slot(covariates);
        let weights = [0, 1].map(|flow| {
            let appears = |station| {
                is_known(trips[flow][station]) || digest.is_some_and(|digest| digest.is_watched(station))
            };
            self.demand[flow].begin(covariates.hour, slot, appears)
        });
        let weight = |station: usize| [0, 1].map(|flow| weights[flow].in_slot[station]);
        let usual = self.demand[0].usual_rate(slot);
        digest.inspect(|digest| self.stall.observe(covariates, digest, |station| usual * weight(station)[0]));
        let digest = digest.filter(|_| self.stall.since().is_none());

        let expected = self.demand.each_ref().map(|demand| demand.rate(slot, 0.0, 0.0));
        let sighted = match digest {
            Some(digest) => Sighted::all(digest, |station| times(expected, weight(station))),
            None => vec![Sighted::default(); self.readings.len()],
        };
        let inferred = self.inference.infer((&self.demand, slot), &sighted, &trips, weight);
        let served = self.served(slot, &sighted, &trips, &inferred);
        let rates = [0, 1].map(|flow| self.demand[flow].observe(slot, &served[flow], &weights[flow]));

        let mut shortages = Vec::new();
        for (station, sighted) in sighted.iter().enumerate().filter(|(_, sighted)| sighted.watched > 0.0) {
            let demand =
                demand_in_hour(times(rates, weight(station)), served.each_ref().map(|flow| flow[station]));
            for (flow, trips) in trips.iter_mut().enumerate().filter(|(_, trips)| !is_known(trips[station])) {
                let unwatched = (1.0 - sighted.watched) * (1.0 - sighted.out[flow]);
                trips[station] = inferred[station][flow] + unwatched * demand[flow];
            }
            shortages.push((station, Shortage { hours: sighted.out, lost: times(sighted.out, demand) }));
            self.last_inferred = Some(covariates.hour);
        }
        if let Some(digest) = digest {
            self.habits.observe(slot, (&digest.stations, &sighted), |station| times(rates, weight(station)));
            self.polled = Some(covariates.hour);
            self.readings = digest.stations.iter().map(|station| station.last).collect();
        }
        FeedHour { trips, shortages }
    }

    /// By flow and station. One that was counted but not watched is taken to have run out as it usually does.
    fn served(
        &self,
        slot: usize,
        sighted: &[Sighted],
        counts: &[Vec<f32>; 2],
        inferred: &[[f32; 2]],
    ) -> [Vec<Served>; 2] {
        let of_station = |(station, sighted): (usize, &Sighted)| {
            let is_unwatched = sighted.watched == 0.0 && self.has_stock() && is_known(counts[0][station]);
            let out = if is_unwatched {
                self.habits.usual(slot, station).map(|usual| usual.out)
            } else {
                sighted.out
            };
            let [departures, arrivals] = [0, 1].map(|flow| {
                let stocked = (1.0 - out[flow]).max(LEAST_STOCKED);
                match counts[flow][station] {
                    trips if is_known(trips) => Served { trips, exposure: stocked },
                    _ => Served { trips: inferred[station][flow], exposure: stocked * sighted.watched },
                }
            });
            (departures, arrivals)
        };
        <(Vec<_>, Vec<_>)>::into(sighted.iter().enumerate().map(of_station).unzip())
    }
}

/// A station's riders in an hour, from those that were `expected` and what it `served`. Both flows rise and fall
/// together, and the one that is not cut off is the fairer witness.
fn demand_in_hour(expected: [f32; 2], served: [Served; 2]) -> [f32; 2] {
    let hour = [0, 1].map(|flow| DecayedCounts {
        observed: served[flow].trips,
        expected: served[flow].exposure * expected[flow],
    });
    times(
        expected,
        [0, 1].map(|flow| hour[1 - flow].plus(OWN_WITNESS, hour[flow]).shrunk_ratio(WITNESS_PRIOR, 1.0)),
    )
}
