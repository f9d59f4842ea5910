//! Trims a plan's dearest entries, and finds where the rest sends each source row.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use super::solver::{Plan, add_lanes};
use crate::numerics::simd::{ABSENT, LANES, Lanes, Quad, ROWS, Strip, grouped};

/// Entries are ranked by cost in bands 1% wide, which needs no sort: a band is a float's leading bits.
const BAND_SHIFT: u32 = 17;
const BANDS: usize = 2_048;

/// What is left of a plan after trimming.
#[derive(Clone, Debug)]
pub struct Projection {
    /// `[source row, feature]`: the mean of the target rows that a row is still coupled to, if any.
    pub barycentres: Array2<f32>,
    /// The share of each source row's own mass that was kept.
    pub source_kept: Vec<f32>,
    /// The share of each target row's own mass that was kept.
    pub target_kept: Vec<f32>,
}

/// An entry's score is `-(1 + cost)`, the cost in bits. It splits into terms as the plan's exponents do.
struct ScoreTerms {
    rows: Vec<Quad>,
    columns: Vec<Lanes>,
}

/// The band in which the kept mass runs out. All its entries keep the same part, so ties are shared.
struct Cut {
    band: usize,
    part: f32,
}

fn band_of(score: f32) -> usize {
    ((-score).max(1.0).to_bits() - 1f32.to_bits()) as usize >> BAND_SHIFT
}

fn best_score_in(band: usize) -> f32 {
    if band == 0 { f32::INFINITY } else { -f32::from_bits(1f32.to_bits() + ((band as u32) << BAND_SHIFT)) }
}

impl Plan<'_> {
    /// Drops the dearest entries until `kept_mass` is left, and projects each source row.
    pub fn project(&self, kept_mass: f32) -> Projection {
        let (terms, scores) = (self.column_terms(), self.score_terms());
        let cut = (kept_mass < 1.0).then(|| self.find_cut(kept_mass, &terms, &scores)).flatten();
        let parts = self.in_parts(|groups| self.project_part(groups, cut.as_ref(), &terms, &scores));

        let mut barycentres = Array2::zeros(self.source.points.dim());
        let (mut source_kept, mut column_mass) = (Vec::new(), Array1::zeros(self.target.mass.len()));
        let sums = parts.iter().flat_map(|part| part.sums.chunks(self.target.centre.len()).zip(&part.kept));
        for (mut rows, (sums, kept)) in barycentres.axis_chunks_iter_mut(Axis(0), ROWS).zip(sums) {
            for ((row, feature), value) in rows.indexed_iter_mut() {
                *value = self.target.centre[feature] + sums[feature][row] / kept[row].max(f32::MIN_POSITIVE);
            }
            source_kept.extend(&kept[..rows.nrows()]);
        }
        parts.iter().for_each(|part| add_lanes(&mut column_mass, &part.columns));
        let share = |(kept, whole): (&f64, &f64)| (kept / whole).min(1.0) as f32;
        Projection {
            barycentres,
            source_kept,
            target_kept: column_mass.iter().zip(&self.target.mass).map(share).collect(),
        }
    }

    fn project_part(
        &self,
        groups: Range<usize>,
        cut: Option<&Cut>,
        terms: &[Lanes],
        scores: &ScoreTerms,
    ) -> Part {
        let (mut shares, mut ranks) =
            (Strip::new(&self.columns, terms), Strip::new(&self.columns, &scores.columns));
        let mut part = Part { sums: Vec::new(), kept: Vec::new(), columns: vec![[0.0; LANES]; terms.len()] };
        for group in groups {
            let mut kept = shares.fill_powers(self.rows.group(group), self.row_terms[group]);
            if let Some(cut) = cut {
                ranks.fill_exponents(self.rows.group(group), scores.rows[group]);
                kept = shares.keep(&ranks, best_score_in(cut.band), best_score_in(cut.band + 1), cut.part);
            }
            shares.add_to_columns(self.row_mass[group], &mut part.columns);
            part.sums.extend((0..self.target.centre.len()).map(|feature| shares.weighted_feature(feature)));
            part.kept.push(kept);
        }
        part
    }

    fn score_terms(&self) -> ScoreTerms {
        let apart = &self.source.centre - &self.target.centre;
        let rows = (&self.source.points + &apart).map_axis(Axis(1), |row| row.dot(&row));
        let columns =
            self.target.points.map_axis(Axis(1), |column| column.dot(&column) - 2.0 * column.dot(&apart));
        ScoreTerms {
            rows: grouped(rows * -self.inverse_temperature - 1.0, 0.0),
            columns: grouped(columns * -self.inverse_temperature, ABSENT),
        }
    }

    fn find_cut(&self, kept_mass: f32, terms: &[Lanes], scores: &ScoreTerms) -> Option<Cut> {
        let parts = self.in_parts(|groups| {
            let (mut shares, mut ranks) =
                (Strip::new(&self.columns, terms), Strip::new(&self.columns, &scores.columns));
            let mut bands = vec![0.0; BANDS];
            for group in groups {
                shares.fill_powers(self.rows.group(group), self.row_terms[group]);
                ranks.fill_exponents(self.rows.group(group), scores.rows[group]);
                for (row, mass) in self.row_mass[group].into_iter().enumerate() {
                    for (shares, scores) in shares.row(row).zip(ranks.row(row)) {
                        for (share, band) in
                            shares.iter().zip(scores.map(|score| band_of(score).min(BANDS - 1)))
                        {
                            bands[band] += mass * share;
                        }
                    }
                }
            }
            bands
        });
        let mut left = kept_mass;
        (0..BANDS - 1).find_map(|band| {
            let mass: f32 = parts.iter().map(|bands| bands[band]).sum();
            left -= mass;
            (left < 0.0).then(|| Cut { band, part: 1.0 + left / mass })
        })
    }
}

/// The kept entries of some row groups.
struct Part {
    /// `[group][feature]`: the sum of the target rows, weighted by the entries.
    sums: Vec<Quad>,
    kept: Vec<Quad>,
    columns: Vec<Lanes>,
}
