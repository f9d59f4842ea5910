//! Lists of remarks for people, kept short.

/// The most entries in any one list.
pub const LISTED: usize = 20;

/// Shortens a list to `most` entries and a count of the rest.
pub fn cap(list: &mut Vec<String>, most: usize) {
    if list.len() > most {
        let rest = list.len() - most;
        list.truncate(most);
        list.push(format!("and {rest} more"));
    }
}
