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

/// Reads `gbfs.json`. Until version 3 it lists the feeds once for each language; English is preferred.
pub fn read_discovery(document: &[u8]) -> Result<Discovery> {
    let document: Value = serde_json::from_slice(document.strip_prefix(b"\xef\xbb\xbf").unwrap_or(document))
        .map_err(|error| invalid(format!("the discovery document is not JSON: {error}")))?;
    let data = &document["data"];
    let languages = data.as_object().into_iter().flat_map(|languages| languages.values());
    let feeds: Vec<_> = [data, &data["en"]]
        .into_iter()
        .chain(languages)
        .filter_map(|list| list["feeds"].as_array())
        .flatten()
        .collect();
    let url = |name: &str| {
        let url = feeds.iter().filter(|feed| feed["name"] == name).find_map(|feed| feed["url"].as_str());
        url.map(str::to_owned).ok_or_else(|| invalid(format!("the discovery document lists no {name} feed")))
    };
    Ok(Discovery {
        information_url: url("station_information")?,
        status_url: url("station_status")?,
        ttl_seconds: ttl_seconds(Some(document["ttl"].to_string().trim_matches('"'))),
    })
}
