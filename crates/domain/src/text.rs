//! Ids and names, as people and spreadsheets retype them.

/// Lower-case letters and digits only, without accents: what stays the same when a text is retyped.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for c in text.chars().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()) {
        // Other scripts stay as they are, since spelling them in ASCII would make different words alike.
        let is_latin = matches!(c, '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}');
        match deunicode::deunicode_char(c).filter(|_| is_latin) {
            Some(plain) => folded.push_str(plain),
            None => folded.push(c),
        }
    }
    folded
}

/// An id without the zeros that a spreadsheet drops or adds: `081`, `4410.10` and `7.0` give `81`,
/// `4410.1` and `7`. Ids that are not numerals stay as they are.
///
/// Stored trip fingerprints hash the result, so it must never change.
pub fn without_zeros(id: &[u8]) -> &[u8] {
    let points = id.iter().filter(|&&byte| byte == b'.').count();
    if points > 1 || !id.iter().all(|&byte| byte == b'.' || byte.is_ascii_digit()) {
        return id;
    }
    let mut id = id;
    while let ([rest @ .., b'0'], 1) = (id, points) {
        id = rest;
    }
    id = id.strip_suffix(b".").unwrap_or(id);
    while let [b'0', rest @ ..] = id
        && !rest.is_empty()
    {
        id = rest;
    }
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_drops_latin_accents_and_keeps_other_scripts() {
        for (text, folded) in [
            ("Café Müller & Søn", "cafemullerson"),
            ("Jiřího z Poděbrad", "jirihozpodebrad"),
            ("Łódź, Boğaziçi, Piața Ștefan", "lodzbogazicipiatastefan"),
            ("Straße", "strasse"),
            ("Hồ Gươm", "hoguom"),
            ("대여 일시", "대여일시"),
            ("Майдан が", "майданが"),
        ] {
            assert_eq!(fold(text), folded);
        }
    }
}
