//! The entries of what a model has learnt from a feed.

use std::sync::Arc;

use super::{
    archive::{Archive, Result},
    learners,
};
use crate::feed::{forecast::FeedModel, risk, trips};

pub fn exchange(archive: &mut Archive, model: &mut FeedModel) -> Result {
    learners::regression(
        archive,
        ["risks/signs", "risks/coefficients"],
        &risk::names(),
        &mut Arc::make_mut(&mut model.risks).coefficients,
    )?;
    let names = trips::names();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    archive.flows(&mut model.corrections, |archive, correction| {
        learners::regression(
            archive,
            ["stock/signs", "stock/coefficients"],
            &names,
            &mut correction.coefficients,
        )?;

        let entries = ["stock/variance_signs", "stock/variance_coefficients"];
        learners::regression(archive, entries, &trips::variance_names(), &mut correction.variance)
    })
}
