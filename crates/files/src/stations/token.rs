//! What stands for a station in a trip's fingerprint.
//!
//! Fingerprints are stored, so this is a stored format and may never change. That is why it shares neither the
//! guess of an encoding nor the folding of accents with the rest of the reader, where both may improve.

use dockcast_domain::text;
use xxhash_rust::xxh3::xxh3_64;

use super::columns::StationColumns;
use crate::table::{Row, cell};

/// The only letters that a token takes for their plain forms.
const ACCENTED: [(&str, char); 10] = [
    ("àáâãäåāą", 'a'),
    ("çćč", 'c'),
    ("èéêëēęě", 'e'),
    ("ìíîïī", 'i'),
    ("ñńň", 'n'),
    ("òóôõöøő", 'o'),
    ("śšş", 's'),
    ("ùúûüůű", 'u'),
    ("ýÿ", 'y'),
    ("źżž", 'z'),
];

/// A hash of the row's station id or, failing that, of its name; 0 if it has neither.
pub fn token(row: &Row, columns: &StationColumns) -> u64 {
    let read = |column| row.text_in(column, row.header.name_encoding);
    match read(columns.id).filter(|id| !cell::is_rounded_id(id.as_bytes())) {
        Some(id) => xxh3_64(text::without_zeros(id.as_bytes())),
        None => read(columns.name).map_or(0, |name| xxh3_64(plain_letters(&name).as_bytes())),
    }
}

/// A name's letters and digits, in lower case.
fn plain_letters(name: &str) -> String {
    let plain = |c: char| match c.is_ascii() {
        true => c,
        false => ACCENTED.iter().find(|(forms, _)| forms.contains(c)).map_or(c, |&(_, letter)| letter),
    };
    name.chars().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).map(plain).collect()
}
