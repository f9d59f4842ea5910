//! A stored model, opened.

use dockcast_model::Model;

use crate::{
    compute,
    error::{Error, Result},
    history::History,
    store,
    store::models::Recipe,
};

pub struct StoredModel {
    pub id: i64,
    pub recipe: Recipe,
    pub model: Model,
}

impl StoredModel {
    /// A model whose artifacts cannot be read is a conflict.
    pub async fn open(history: &History, id: i64) -> Result<Self> {
        let recipe = store::models::get(&history.pool, history.system.id, id).await?.recipe.0;
        let artifacts = store::models::artifacts(&history.pool, id).await?;
        let model = compute::briefly(move || Model::from_artifacts(&artifacts)).await?;
        let model =
            model.map_err(|cause| Error::Conflict(format!("model {id} cannot be opened: {cause}")))?;
        Ok(Self { id, recipe, model })
    }
}
