//! The text and numbers in a cell, as people and spreadsheets write them.

use std::borrow::Cow;

use encoding_rs::Encoding;

/// Whether a trimmed cell is empty, or holds what databases and spreadsheets write for "no value".
pub fn is_missing(cell: &[u8]) -> bool {
    const WORDS: [&str; 13] = [
        "null", "na", "n/a", "nan", "none", "\\n", "-", "<na>", "#n/a", "#ref!", "#value!", "#name?",
        "#div/0!",
    ];
    match cell.first() {
        None => true,
        Some(b'n' | b'N' | b'\\' | b'-' | b'<' | b'#') => {
            WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
        }
        Some(_) => false,
    }
}

/// UTF-8 where the bytes are that, and `fallback` otherwise.
pub fn decode<'a>(cell: &'a [u8], fallback: &'static Encoding) -> Cow<'a, str> {
    str::from_utf8(cell).map_or_else(|_| fallback.decode_without_bom_handling(cell).0, Cow::Borrowed)
}

/// Makes each run of spaces and control characters one space, and undoes CSV's doubled quotes.
pub fn tidy(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"') {
        return text.to_owned();
    }
    let blank = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{feff}' | '\u{200b}');
    text.split(blank).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").replace("\"\"", "\"")
}

/// A finite number with a decimal point or a decimal comma, and no thousands separator.
pub fn decimal(cell: &[u8]) -> Option<f64> {
    let retyped = || {
        let ascii = |c| match c {
            ',' => '.',
            '−' | '–' => '-',
            '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
            c => c,
        };
        let text: String = str::from_utf8(cell).ok()?.trim().chars().map(ascii).collect();
        // Accountants write -5 as (5) or 5-.
        match text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')')) {
            Some(size) => fast_float2::parse(format!("-{size}")).ok(),
            None => fast_float2::parse(text).ok(),
        }
    };
    fast_float2::parse(cell).ok().or_else(retyped).filter(|number: &f64| number.is_finite())
}

/// A number that may have thousands separators. `1,234` is over a thousand where commas cannot be
/// decimal; where they can, neither it nor `1.234` has one meaning.
pub fn quantity(cell: &[u8], decimal_commas: bool) -> Option<f64> {
    if (1..10).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Some(cell.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')).into());
    }
    let text: String = str::from_utf8(cell).ok()?.replace(['\u{a0}', '\u{202f}', '\''], "");
    let Some(last) = text.rfind(['.', ',']) else { return decimal(text.as_bytes()) };
    let (whole, mark, tail) = (&text[..last], &text[last..=last], &text[last + 1..]);
    let may_group = tail.len() == 3 && !whole.starts_with('0');
    let digits = whole.replace(['.', ','], "");
    match (digits.len() < whole.len(), may_group) {
        (true, _) if whole.contains(mark) => {
            decimal(format!("{digits}{tail}").as_bytes()).filter(|_| may_group)
        }
        (false, true) if decimal_commas => None,
        (false, true) if mark == "," => decimal(format!("{digits}{tail}").as_bytes()),
        _ => decimal(format!("{digits}.{tail}").as_bytes()),
    }
}

/// Whether a spreadsheet has rounded this id to a form such as `1.23E+15`.
pub fn is_rounded_id(id: &[u8]) -> bool {
    id.windows(2).any(|pair| pair.eq_ignore_ascii_case(b"e+"))
        && id.iter().all(|byte| byte.is_ascii_digit() || b".,Ee+".contains(byte))
}
