//! Compares the names of stations.

use crate::text;

/// A name without what changes when it is retyped: case, accents, punctuation, "and" for "&", "Street" for "St".
pub fn name_key(name: &str) -> String {
    const SHORT: [(&str, &str); 7] = [
        ("and", ""),
        ("street", "st"),
        ("avenue", "ave"),
        ("road", "rd"),
        ("drive", "dr"),
        ("boulevard", "blvd"),
        ("place", "pl"),
    ];
    let mut key = String::new();
    for word in name.split([' ', '&', '/', '-', ',']).map(text::fold) {
        let word = SHORT.iter().find(|(long, _)| *long == word).map_or(word.as_str(), |(_, short)| short);
        // A space between numbers keeps "1 & 23" from matching "12 & 3".
        if key.ends_with(|c: char| c.is_ascii_digit()) && word.starts_with(|c: char| c.is_ascii_digit()) {
            key.push(' ');
        }
        key.push_str(word);
    }
    if key.is_empty() { name.to_owned() } else { key }
}
