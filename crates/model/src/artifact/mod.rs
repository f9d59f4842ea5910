//! A model as three checksummed byte strings. Each starts with its preset.

use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Model, ModelError, Preset, full::FullModel, paper::PaperModel};

/// Raise it with any change to the serialised form of a part, and keep reading the older ones.
const FORMAT_VERSION: i32 = 1;
const ANCHOR: &str = "anchor";
const TRANSPORT: &str = "generator-transport";
const PREDICTOR: &str = "predictor";

#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    pub part: String,
    pub format_version: i32,
    /// In hexadecimal.
    pub sha256: String,
    pub bytes: Vec<u8>,
}

fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn write(part: &str, preset: Preset, content: &impl Serialize) -> Artifact {
    let bytes = postcard::to_stdvec(&(preset, content)).expect("every sequence in a model knows its length");
    Artifact { part: part.into(), format_version: FORMAT_VERSION, sha256: checksum(&bytes), bytes }
}

/// The start of a part's bytes, as a `T`.
fn read<T: DeserializeOwned>(artifacts: &[Artifact], part: &str) -> Result<T, ModelError> {
    let refuse = |cause: &str| ModelError::Artifact(format!("the {part} {cause}"));
    let artifact =
        artifacts.iter().find(|artifact| artifact.part == part).ok_or_else(|| refuse("is missing"))?;
    match artifact.format_version {
        FORMAT_VERSION => {}
        ..FORMAT_VERSION => return Err(refuse("has no valid format version")),
        newer => return Err(refuse(&format!("has format {newer}, from a newer release of dockcast"))),
    }
    if checksum(&artifact.bytes) != artifact.sha256 {
        return Err(refuse("does not match its checksum: it is cut off or damaged"));
    }
    postcard::from_bytes(&artifact.bytes).map_err(|cause| refuse(&format!("cannot be read: {cause}")))
}

fn content<T: DeserializeOwned>(artifacts: &[Artifact], part: &str) -> Result<T, ModelError> {
    read(artifacts, part).map(|(_, content): (Preset, T)| content)
}

impl Model {
    pub fn to_artifacts(&self) -> Vec<Artifact> {
        fn parts(
            preset: Preset,
            anchor: &impl Serialize,
            transport: &impl Serialize,
            predictor: &impl Serialize,
        ) -> Vec<Artifact> {
            vec![
                write(ANCHOR, preset, anchor),
                write(TRANSPORT, preset, transport),
                write(PREDICTOR, preset, predictor),
            ]
        }
        match self {
            Self::Full(model) => parts(Preset::Full, &model.anchor, &model.transport, &model.predictor),
            Self::Paper(model) => parts(Preset::Paper, &model.anchor, &model.transport, &model.predictor),
        }
    }

    /// Checks every shape too, since users upload these.
    pub fn from_artifacts(artifacts: &[Artifact]) -> Result<Self, ModelError> {
        macro_rules! open {
            ($model:ident) => {{
                let (anchor, transport) = (content(artifacts, ANCHOR)?, content(artifacts, TRANSPORT)?);
                let model = $model { anchor, transport, predictor: content(artifacts, PREDICTOR)? };
                model.validate()?;
                Arc::new(model)
            }};
        }
        Ok(match read(artifacts, ANCHOR)? {
            Preset::Full => Self::Full(open!(FullModel)),
            Preset::Paper => Self::Paper(open!(PaperModel)),
        })
    }
}
