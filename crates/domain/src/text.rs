//! Ids and names, as people and spreadsheets retype them.

/// Lower-case letters and digits only, without accents: what stays the same when a text is retyped.
pub fn fold(text: &str) -> String {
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
    let plain = |c: char| match c.is_ascii() {
        true => c,
        false => ACCENTED.iter().find(|(forms, _)| forms.contains(c)).map_or(c, |&(_, letter)| letter),
    };
    text.chars().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).map(plain).collect()
}

/// An id without the zeros that a spreadsheet drops or adds: `081`, `4410.10` and `7.0` give `81`,
/// `4410.1` and `7`. Ids that are not numerals stay as they are.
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
