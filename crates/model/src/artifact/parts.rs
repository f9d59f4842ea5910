//! Turns a model into checksummed, versioned bytes, and back.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{
    archive::{Archive, Result},
    format1, full, paper,
    record::{FLOWS, PARTS, Record},
};
use crate::{error::ModelError, fitted::Model, settings::Preset};

const FORMAT_VERSION: i32 = 2;

/// One of the three parts of a stored model.
#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    /// `anchor`, `generator-transport` or `predictor`.
    pub part: String,
    /// The format of `bytes`. Every older one still opens.
    pub format_version: i32,
    /// The SHA-256 of `bytes`, in hexadecimal.
    pub sha256: String,
    /// The part's content.
    pub bytes: Vec<u8>,
}

impl Artifact {
    pub(super) fn new(part: &str, format_version: i32, bytes: Vec<u8>) -> Self {
        Self { part: part.into(), format_version, sha256: checksum(&bytes), bytes }
    }

    pub(super) fn of_record(part: &str, record: &Record) -> Self {
        Self::new(
            part,
            FORMAT_VERSION,
            postcard::to_stdvec(record).expect("every list in a record knows its length"),
        )
    }
}

impl Model {
    /// The model's three parts, in the newest format. The same model always gives the same bytes.
    pub fn to_artifacts(&self) -> Vec<Artifact> {
        let mut parts = PARTS.map(Archive::writing);
        let (preset, flows) = match self {
            Self::Full(model) => (Preset::Full, model.mappings.len()),
            Self::Paper(model) => (Preset::Paper, model.transport.len()),
        };
        let written = parts.iter_mut().try_for_each(|part| header(part, Some((preset, flows))).map(drop));
        let written = written.and_then(|()| match self {
            Self::Full(model) => full::exchange(&mut parts, &mut model.as_ref().clone()),
            Self::Paper(model) => paper::exchange(&mut parts, &mut model.as_ref().clone()),
        });
        written.expect("only reading can fail");
        PARTS.iter().zip(parts).map(|(name, part)| Artifact::of_record(name, &part.record)).collect()
    }

    /// Opens a model of any format. Checks every checksum, shape and range, since users upload models.
    pub fn from_artifacts(artifacts: &[Artifact]) -> Result<Self> {
        let [anchor, transport, predictor] =
            PARTS.map(|part| Ok(Archive::reading(part, record(artifacts, part)?)));
        let mut parts = [anchor?, transport?, predictor?];
        let (preset, flows) = header(&mut parts[0], None)?;
        for part in &mut parts[1..] {
            if header(part, None)? != (preset, flows) {
                return Err(ModelError::Artifact("the parts come from different models".into()));
            }
        }
        let model = match preset {
            Preset::Full => Self::Full(Arc::new(full::read(&mut parts, flows)?)),
            Preset::Paper => Self::Paper(Arc::new(paper::read(&mut parts, flows)?)),
        };
        parts.iter().try_for_each(Archive::finish_reading)?;
        Ok(model)
    }
}

fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A part's entries, converted from whichever format it has.
pub(super) fn record(artifacts: &[Artifact], part: &str) -> Result<Record> {
    let refuse = |cause: &str| ModelError::Artifact(format!("the {part} {cause}"));
    let artifact =
        artifacts.iter().find(|artifact| artifact.part == part).ok_or_else(|| refuse("is missing"))?;
    if checksum(&artifact.bytes) != artifact.sha256 {
        return Err(refuse("does not match its checksum: it is cut off or damaged"));
    }
    let decoded = match artifact.format_version {
        ..1 => return Err(refuse("has no valid format version")),
        1 => format1::migrate(part, &artifact.bytes),
        FORMAT_VERSION => postcard::take_from_bytes(&artifact.bytes),
        newer => return Err(refuse(&format!("has format {newer}, from a newer release of dockcast"))),
    };
    match decoded {
        Ok((record, [])) => Ok(record),
        Ok(_) => Err(refuse("has bytes after its end")),
        Err(cause) => Err(refuse(&format!("cannot be read: {cause}"))),
    }
}

/// The preset and the number of flows, which every part names. `own` is none when reading.
fn header(part: &mut Archive, own: Option<(Preset, usize)>) -> Result<(Preset, usize)> {
    let (mut preset, flows) =
        own.map_or((String::new(), FLOWS.len()), |(preset, flows)| (preset.to_string(), flows));
    part.value("preset", &mut preset)?;
    let stored = part.names("flows", &FLOWS[..flows])?;
    match (own, &stored[..]) {
        (Some(own), _) => Ok(own),
        (None, [0] | [0, 1]) => {
            Ok((preset.parse().map_err(|_| part.refusal("preset", "names no preset"))?, stored.len()))
        }
        (None, _) => Err(part.misshapen("flows")),
    }
}
