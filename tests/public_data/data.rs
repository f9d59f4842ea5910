//! The public data's files. One that is missing fails the test.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data")
}

pub fn read(path: &str) -> Vec<u8> {
    fs::read(folder().join(path)).unwrap_or_else(|cause| panic!("cannot read {path}: {cause}"))
}

/// A month such as `202503`.
pub fn jersey_city(month: &str) -> Vec<u8> {
    read(&format!("jersey-city/JC-{month}-citibike-tripdata.csv.zip"))
}

/// The files of one folder, by name.
pub fn files(name: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder().join(name)).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{name} holds no files");
    files.sort();
    files
}
