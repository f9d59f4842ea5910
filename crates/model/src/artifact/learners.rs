//! The entries of the learners that both presets have: coefficients, trees and the generator.

use super::archive::{Archive, Result};
use crate::{
    generator::Generator,
    numerics::trees::{Bins, Ensemble, Split, Tree},
    transport::Mapping,
};

/// One coefficient for each feature. `features` gives today's index of each stored one.
pub fn coefficients(
    archive: &mut Archive,
    name: &str,
    features: &[usize],
    coefficients: &mut [f32],
) -> Result {
    let Some(stored) = archive.row(name, || coefficients.to_vec())? else { return Ok(()) };
    if stored.len() != features.len() {
        return Err(archive.misshapen(name));
    }
    features.iter().zip(stored).for_each(|(&feature, stored)| coefficients[feature] = stored);
    Ok(())
}

/// A regression that has priors, as the entries of its features' names and of their coefficients.
pub fn regression(archive: &mut Archive, entries: [&str; 2], names: &[&str], values: &mut [f32]) -> Result {
    let features = archive.names(entries[0], names)?;
    if !features.is_empty() {
        // Beside fitted coefficients, the neutral one is zero and not its prior.
        values.fill(0.0);
    }
    coefficients(archive, entries[1], &features, values)
}

/// Trees on rows of `width` features. `features` gives today's index of each stored one.
pub fn trees(
    archive: &mut Archive,
    name: &str,
    features: &[usize],
    width: usize,
    ensemble: &mut Ensemble,
) -> Result {
    let edges = archive.exchange(&format!("{name}/edges"), || ensemble.bins.0.clone())?.unwrap_or_default();
    let bytes = |tree: &Tree| {
        tree.splits.iter().flat_map(|split| [split.leaf, split.feature, split.first_bin]).collect()
    };
    let splits = archive
        .exchange::<u8>(&format!("{name}/splits"), || ensemble.trees.iter().map(bytes).collect())?
        .unwrap_or_default();
    let leaves = || ensemble.trees.iter().map(|tree| tree.values.clone()).collect();
    let leaves = archive.exchange(&format!("{name}/leaves"), leaves)?.unwrap_or_default();
    if splits.is_empty() && leaves.is_empty() {
        return Ok(());
    }
    let split = |&[leaf, feature, first_bin]: &[u8; 3]| {
        Some(Split { leaf, feature: u8::try_from(*features.get(usize::from(feature))?).ok()?, first_bin })
    };
    let tree = |(splits, values): (&Vec<u8>, Vec<f32>)| {
        let (splits, []) = splits.as_chunks() else { return None };
        Some(Tree { splits: splits.iter().map(split).collect::<Option<_>>()?, values })
    };
    let fits = edges.len() == features.len() && splits.len() == leaves.len();
    let trees: Option<Vec<Tree>> = splits.iter().zip(leaves).map(tree).collect();
    let trees = trees.filter(|_| fits).ok_or_else(|| archive.misshapen(name))?;
    let mut bins = vec![Vec::new(); width];
    features.iter().zip(edges).for_each(|(&feature, edges)| bins[feature] = edges);
    *ensemble = Ensemble { bins: Bins(bins), trees };
    Ok(())
}

/// How one flow's source rows were moved.
pub fn mapping(archive: &mut Archive, mapping: &mut Mapping) -> Result {
    for (name, values) in [("centre", &mut mapping.centre), ("scale", &mut mapping.scale)] {
        if let Some(stored) = archive.row(name, || values.to_vec())? {
            *values = stored.into();
        }
    }
    // A method without a generator stores empty layers.
    let Generator { mut hidden, mut output, mut head } = mapping.generator.take().unwrap_or_default();
    for (name, layer) in
        [("generator/hidden", &mut hidden), ("generator/output", &mut output), ("generator/head", &mut head)]
    {
        if let Some(stored) = archive.matrix(name, layer)? {
            *layer = stored;
        }
    }
    mapping.generator =
        Some(Generator { hidden, output, head }).filter(|generator| *generator != Generator::default());
    Ok(())
}
