//! Guesses the encoding of text that is not UTF-8.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use foldhash::HashSet;

/// The most different cells that a guess looks at, which bounds its time.
const MOST_CELLS: usize = 200;
/// A Western European top-level domain, which the detector takes as its prior. Without one, it mistakes the few
/// accents in a list of Western names for those of other Latin code pages. With it, those are never guessed.
const PRIOR: &[u8] = b"fr";

/// The likeliest encoding of those cells in `lines` that are not UTF-8; Windows-1252 if there are none.
pub fn guess(lines: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Unlike a bar, none of these bytes can be part of a longer character.
    let cells = str::from_utf8(lines).is_err().then(|| lines.split(|byte| b",;\t\"\r\n".contains(byte)));
    let mut seen = HashSet::default();
    // A name counts once, since a thousand trips from one station are no more evidence than one.
    let legacy =
        cells.into_iter().flatten().filter(|cell| str::from_utf8(cell).is_err() && seen.insert(*cell));
    for cell in legacy.take(MOST_CELLS) {
        detector.feed(cell, false);
        detector.feed(b"\n", false);
    }
    detector.guess(Some(PRIOR), Utf8Detection::Deny)
}
