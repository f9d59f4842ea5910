//! Sinkhorn and the barycentric projection for two clouds of 10,000 normal points in 6 dimensions, half a
//! deviation apart, with regularisation 0.6, to a marginal error of 1e-4 (L1).

use std::time::Instant;

use dockcast_model::numerics::{
    random::stream,
    sinkhorn::{Cloud, Solver},
};
use ndarray::Array2;
use rand::RngExt;

fn main() {
    for points in [10_000, 40_000] {
        let mut random = stream(0, "clouds");
        let [source, target] = [0.0, 0.5].map(|mean| {
            Array2::from_shape_simple_fn((points, 6), || {
                mean + random.sample::<f32, _>(rand_distr::StandardNormal)
            })
        });
        let solve = |_| {
            let started = Instant::now();
            let [source, target] = [&source, &target].map(|rows| Cloud::uniform(rows.view()).unwrap());
            let plan = Solver { regularisation: 0.6, tolerance: 1e-4, most_iterations: 5000 }
                .solve(&source, &target)
                .unwrap();
            assert!(plan.marginal_error <= 1e-4);
            std::hint::black_box(plan.project(1.0));
            (started.elapsed(), plan.iterations)
        };
        let mut runs = [(); 3].map(solve);
        runs.sort();
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim();
        println!(
            "{points} x {points} points: {:.3?}, {} iterations, peak memory {peak}",
            runs[1].0, runs[1].1
        );
    }
}
