//! Tests on operators' public data, which may not be redistributed and is read from `../shared/data`.
//!
//! Without that folder they show as ignored, except in CI, where they fail.

mod accuracy;
mod data;
mod feed;
mod files;
mod service;
#[path = "../support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the service's tests use the rest")]
mod support;

use libtest_mimic::{Arguments, Trial};

fn trial(name: &str, test: impl AsyncFnOnce() + Send + 'static) -> Trial {
    let run = || {
        assert!(data::folder().exists(), "{} is missing", data::folder().display());
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(test());
        Ok(())
    };
    Trial::test(name, run).with_ignored_flag(!data::folder().exists() && std::env::var_os("CI").is_none())
}

macro_rules! trials {
    ($($module:ident::$test:ident),+ $(,)?) => {
        vec![$(trial(concat!(stringify!($module), "::", stringify!($test)), $module::$test)),+]
    };
}

fn main() -> std::process::ExitCode {
    let trials = trials![
        accuracy::jersey_city_keeps_its_pinball_loss,
        feed::the_demo_follows_jersey_citys_polls,
        files::jersey_city_has_the_same_stations_in_any_order,
        files::chicago_and_the_hourly_files_have_their_totals_and_no_merges,
        service::two_marches_of_jersey_city_become_forecasts_that_outlast_a_restart,
        service::january_2021_joins_the_later_ids_in_either_order,
        service::every_layout_gives_its_expected_result,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
