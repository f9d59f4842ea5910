//! `gbfs.json`, which lists a system's feeds.

use serde_json::Value;

use super::values::ttl_seconds;
use crate::error::{Result, invalid};

/// Where a system publishes its station feeds.
#[derive(Debug, PartialEq)]
pub struct Discovery {
    /// The address of `station_information`.
    pub information_url: String,
    /// The address of `station_status`.
    pub status_url: String,
    /// How long the discovery document stays fresh.
    pub ttl_seconds: u64,
}

/// Reads `gbfs.json`. A `manifest.json` is refused with a list of the systems that it leads to.
pub fn read_discovery(document: &[u8]) -> Result<Discovery> {
    let document = read_json("the discovery document", document)?;
    if let Some(datasets) = document["data"]["datasets"].as_array() {
        let systems: String = datasets.iter().filter_map(manifest_line).collect();
        return Err(invalid(format!("this is a manifest; give the URL of one of its systems:{systems}")));
    }
    let url = |name: &str| {
        feed_url(&document, name)
            .ok_or_else(|| invalid(format!("the discovery document lists no {name} feed")))
    };
    Ok(Discovery {
        information_url: url("station_information")?,
        status_url: url("station_status")?,
        ttl_seconds: ttl_seconds(Some(document["ttl"].to_string().trim_matches('"'))),
    })
}

pub(super) fn read_json(what: &str, document: &[u8]) -> Result<Value> {
    serde_json::from_slice(document.strip_prefix(b"\xef\xbb\xbf").unwrap_or(document))
        .map_err(|error| invalid(format!("{what} is not JSON: {error}")))
}

/// Until version 3 the feeds are listed once for each language; English is preferred.
pub(super) fn feed_url(discovery: &Value, name: &str) -> Option<String> {
    let data = &discovery["data"];
    let languages = data.as_object().into_iter().flat_map(|languages| languages.values());
    let lists = [data, &data["en"]].into_iter().chain(languages);
    let feeds = lists.filter_map(|list| list["feeds"].as_array()).flatten();
    feeds.filter(|feed| feed["name"] == name).find_map(|feed| feed["url"].as_str()).map(str::to_owned)
}

/// A system and the URL of its newest version, which a manifest lists last.
fn manifest_line(dataset: &Value) -> Option<String> {
    let url = dataset["versions"].as_array()?.last()?["url"].as_str()?;
    Some(format!("\n  {}: {url}", dataset["system_id"].as_str()?))
}
