//! Options that take one of a few words, for types that know nothing of the command line.

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Parses each word of `choices` to its value, and lists the words in the help.
pub fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(word, _)| word)).try_map(|given| {
        choices.iter().find(|(word, _)| *word == given).map(|(_, value)| *value).ok_or("it is not a choice")
    })
}
