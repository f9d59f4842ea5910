//! A model as one file, to move it between installations: a zip of `model.json` and its three artifacts.

use std::io::{Cursor, Read, Seek, Write};

use dockcast_domain::time::ACCEPTED;
use dockcast_model::{Artifact, Model, Report};
use serde::{Deserialize, Serialize};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    error::{Error, Result},
    store::models::{Part, Recipe},
};

const MANIFEST: &str = "model.json";
const FORMAT_VERSION: u32 = 1;
const MAX_MEMBER_BYTES: u64 = 256 << 20;

pub struct Bundle {
    pub timezone: String,
    pub recipe: Recipe,
    pub report: Report,
    pub artifacts: Vec<Artifact>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format_version: u32,
    timezone: String,
    recipe: Recipe,
    report: Report,
    parts: Vec<Part>,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("this is not a whole model file: {cause}"))
}

impl Bundle {
    pub fn write(self) -> Result<Vec<u8>> {
        let Self { timezone, recipe, report, artifacts } = self;
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |name: &str, bytes: &[u8]| {
            zip.start_file(name, SimpleFileOptions::default()).map_err(Error::internal)?;
            Ok::<_, Error>(zip.write_all(bytes)?)
        };
        let mut parts = Vec::new();
        for Artifact { part, format_version, sha256, bytes } in artifacts {
            add(&format!("{part}.bin"), &bytes)?;
            parts.push(Part { part, format_version, sha256, bytes: bytes.len() });
        }
        add(
            MANIFEST,
            &serde_json::to_vec_pretty(&Manifest {
                format_version: FORMAT_VERSION,
                timezone,
                recipe,
                report,
                parts,
            })?,
        )?;
        Ok(zip.finish().map_err(Error::internal)?.into_inner())
    }

    /// Opens the model too, so that one that could not be served is refused.
    pub fn read(file: impl Read + Seek) -> Result<Self> {
        let mut zip = ZipArchive::new(file).map_err(invalid)?;
        let mut member = |name: &str| {
            let (member, mut bytes) =
                (zip.by_name(name).map_err(|_| invalid(format!("{name} is missing")))?, Vec::new());
            if member.size() > MAX_MEMBER_BYTES {
                return Err(Error::TooLarge(format!("{name} is over {} MB", MAX_MEMBER_BYTES >> 20)));
            }
            member.take(MAX_MEMBER_BYTES).read_to_end(&mut bytes).map_err(invalid)?;
            Ok(bytes)
        };
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let manifest = member(MANIFEST)?;
        let Versioned { format_version } = serde_json::from_slice(&manifest).map_err(invalid)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::Invalid(format!(
                "this model file has format {format_version}, from a newer release of dockcast"
            )));
        }
        let Manifest { timezone, recipe, report, parts, .. } =
            serde_json::from_slice(&manifest).map_err(invalid)?;
        let is_sound =
            |span: &dockcast_domain::time::Span| !span.is_empty() && span.intersect(ACCEPTED) == *span;
        if parts.len() != 3
            || !recipe.source.iter().chain(&recipe.lead_in).chain([&recipe.target]).all(is_sound)
            || !ACCEPTED.contains(recipe.data_end)
        {
            return Err(invalid("its list of parts or its windows are wrong"));
        }
        let artifact = |Part { part, format_version, sha256, .. }| {
            Ok(Artifact { bytes: member(&format!("{part}.bin"))?, part, format_version, sha256 })
        };
        let artifacts = parts.into_iter().map(artifact).collect::<Result<Vec<_>>>()?;
        Model::from_artifacts(&artifacts)?;
        Ok(Self { timezone, recipe, report, artifacts })
    }
}
