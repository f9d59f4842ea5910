//! Polls the GBFS and weather feeds that the server's own configuration names.

mod backoff;
mod gbfs;
mod settings;
mod source;
mod weather;

pub use gbfs::poll_gbfs;
pub use settings::FeedSettings;
pub use source::Source;
pub use weather::poll_weather;
