//! The distribution of a station's stock, and how riders move it.

use super::riders::{Period, RiderProcess};

/// For one level of stock: its chance; its chance without having been empty; and without having been full.
/// The fourth lane only fills a vector register.
type Chances = [f32; 4];

fn mix(first: Chances, first_weight: f32, second: Chances, second_weight: f32) -> Chances {
    std::array::from_fn(|lane| first[lane] * first_weight + second[lane] * second_weight)
}

/// The distribution of a station's bikes at one time.
#[derive(Debug)]
pub struct StockLevel {
    /// The expected bikes.
    pub mean: f32,
    /// The 10th percentile.
    pub p10: u32,
    /// The 90th percentile.
    pub p90: u32,
}

/// The chances of each stock from empty to full, and of having touched either end.
#[derive(Clone)]
pub struct Levels {
    chances: Vec<Chances>,
    /// Room to work in, each as long as `chances`.
    sum: Vec<Chances>,
    next: Vec<Chances>,
}

impl Levels {
    /// Exactly `bikes`, of at most `top`.
    pub fn certain(top: usize, bikes: usize) -> Self {
        let [mut chances, sum, next] = [(); 3].map(|()| vec![[0.0; 4]; top + 1]);
        chances[bikes] = [1.0; 4];
        Self { chances, sum, next }
    }

    /// With the chance `weight`, the stock is `bikes` instead.
    pub fn blend(&mut self, bikes: usize, weight: f32) {
        for (level, chances) in self.chances.iter_mut().enumerate() {
            *chances = mix(*chances, 1.0 - weight, [f32::from(level == bikes); 4], weight);
        }
    }

    /// The same stock, with what it has touched counted from now.
    pub fn watched(&self) -> Self {
        let mut chances: Vec<_> = self.chances.iter().map(|level| [level[0]; 4]).collect();
        absorb(&mut chances);
        Self { chances, ..self.clone() }
    }

    /// The chances of having been empty, and full, since `watched`.
    pub fn touched(&self) -> [f32; 2] {
        let [all, never_empty, never_full, _] =
            self.chances.iter().fold([0.0; 4], |sum, &level| mix(sum, 1.0, level, 1.0));
        [never_empty, never_full].map(|never| (1.0 - never / all).clamp(0.0, 1.0))
    }

    pub fn advance(&mut self, periods: &[Period]) {
        for riders in periods.iter().map(RiderProcess::new) {
            for _ in 0..riders.slices {
                self.pass_slice(&riders);
            }
        }
    }

    /// Lets one slice of time pass. Returns the expected rentals and returns that are lost in it.
    pub fn pass_slice(&mut self, riders: &RiderProcess) -> [f32; 2] {
        let Self { chances: levels, sum, next } = self;
        let (top, mut lost) = (levels.len() - 1, [0.0; 2]);
        sum.fill([0.0; 4]);
        for &(exactly, more) in &riders.counts {
            sum.iter_mut().zip(&*levels).for_each(|(sum, &level)| *sum = mix(*sum, 1.0, level, exactly));
            lost[0] += more * riders.takes * levels[0][0];
            lost[1] += more * riders.brings * levels[top][0];
            for (next, around) in next[1..top].iter_mut().zip(levels.windows(3)) {
                *next = mix(around[0], riders.brings, around[2], riders.takes);
            }
            next[0] = mix(levels[0], riders.takes, levels[1], riders.takes);
            next[top] = mix(levels[top - 1], riders.brings, levels[top], riders.brings);
            absorb(next);
            std::mem::swap(levels, next);
        }
        // Subnormal numbers are slow on some processors.
        for (level, sum) in levels.iter_mut().zip(&*sum) {
            *level = sum.map(|chance| if chance < 1e-12 { 0.0 } else { chance });
        }
        lost
    }

    pub fn quantile(&self, share: f32) -> u32 {
        let cumulative = self.chances.iter().scan(0.0, |sum, level| {
            *sum += level[0];
            Some(*sum)
        });
        cumulative.take_while(|&sum| sum < share).count() as u32
    }

    pub fn summary(&self) -> StockLevel {
        let mean = self.chances.iter().enumerate().map(|(bikes, level)| bikes as f32 * level[0]).sum();
        StockLevel { mean, p10: self.quantile(0.1), p90: self.quantile(0.9) }
    }
}

fn absorb(levels: &mut [Chances]) {
    (levels[0][1], levels[levels.len() - 1][2]) = (0.0, 0.0);
}
