//! `system_information.json`, which says what a system is called and where its clocks stand.

use serde_json::Value;

use super::discovery::{feed_url, read_json};
use crate::error::Result;

/// What a feed says of its system. GBFS requires every field, but feeds leave them out.
#[derive(Debug, Default, PartialEq)]
pub struct SystemInformation {
    /// The publisher's id for the system.
    pub system_id: Option<String>,
    /// Its name for riders. Version 3 gives one for each language; English is preferred.
    pub name: Option<String>,
    /// Its time zone, which should be an IANA name.
    pub timezone: Option<String>,
}

impl SystemInformation {
    /// The document's address, if `gbfs.json` lists it.
    pub fn url_in(discovery: &[u8]) -> Result<Option<String>> {
        Ok(feed_url(&read_json("the discovery document", discovery)?, "system_information"))
    }

    /// Reads the document, in any version from 1.0 to 3.0.
    pub fn read(document: &[u8]) -> Result<Self> {
        let data = &read_json("system_information", document)?["data"];
        let text =
            |value: &Value| value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(String::from);
        let names = || data["name"].as_array().into_iter().flatten();
        let is_english =
            |name: &&Value| name["language"].as_str().and_then(|tag| tag.split('-').next()) == Some("en");
        let translated = names().filter(is_english).chain(names()).find_map(|name| text(&name["text"]));
        Ok(Self {
            system_id: text(&data["system_id"]),
            name: translated.or_else(|| text(&data["name"])),
            timezone: text(&data["timezone"]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_text_or_a_list_of_translations() {
        let [french, english] = [("Vélos", "fr"), ("Bikes", "en-CA")]
            .map(|(text, language)| format!(r#"{{"text": "{text}", "language": "{language}"}}"#));
        for (name, expected) in [
            (r#"" Bikes ""#.into(), Some("Bikes")),
            (format!("[{french}, {english}]"), Some("Bikes")),
            (format!("[{french}]"), Some("Vélos")),
            ("[]".into(), None),
        ] {
            let document = format!(r#"{{"data": {{"system_id": "v", "name": {name}, "timezone": ""}}}}"#);
            assert_eq!(
                SystemInformation::read(document.as_bytes()).unwrap(),
                SystemInformation {
                    system_id: Some("v".into()),
                    name: expected.map(Into::into),
                    timezone: None
                }
            );
        }
    }
}
