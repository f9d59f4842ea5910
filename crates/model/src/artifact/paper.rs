//! The entries of a model of preset `paper`.

use super::{
    archive::{Archive, Result},
    learners,
};
use crate::{
    numerics::trees::Ensemble,
    paper::{
        features::{LAGS, STABLE_NAMES},
        model::{AnchorPart, Calibration, PaperModel, Predictor},
    },
    transport::Mapping,
};

/// Overwrites a neutral model with what is stored, and validates it.
pub fn read(parts: &mut [Archive; 3], flows: usize) -> Result<PaperModel> {
    let predictor = Predictor { forest: Ensemble::default(), calibration: [Calibration::NONE; 2] };
    let mut model = PaperModel {
        anchor: AnchorPart { centre: [0.0; 2], forests: vec![Ensemble::default(); flows] },
        transport: vec![Mapping::default(); flows],
        predictor: vec![predictor; flows],
    };
    exchange(parts, &mut model)?;
    model.validate()?;
    Ok(model)
}

pub fn exchange([anchor, transport, predictor]: &mut [Archive; 3], model: &mut PaperModel) -> Result {
    anchor.values("centre", &mut model.anchor.centre)?;
    anchor.flows(&mut model.anchor.forests, |archive, trees| forest(archive, &STABLE_NAMES, trees))?;
    transport.flows(&mut model.transport, learners::mapping)?;
    predictor.flows(&mut model.predictor, |archive, predictor| {
        let [next, later] = &mut predictor.calibration;
        archive.value("calibration/scale", &mut next.scale)?;
        later.scale = next.scale;
        archive.values("calibration/dispersion", [&mut next.dispersion, &mut later.dispersion])?;
        archive
            .values("calibration/shared_variance", [&mut next.shared_variance, &mut later.shared_variance])?;
        forest(archive, &LAGS, &mut predictor.forest)
    })
}

fn forest(archive: &mut Archive, names: &[&str], forest: &mut Ensemble) -> Result {
    let features = archive.names("forest/features", names)?;
    learners::trees(archive, "forest", &features, names.len(), forest)
}
