//! All SQL: a file for each group of tables.

pub mod audit;
pub mod backup;
pub mod calendar;
mod change;
pub mod closures;
mod columns;
pub mod confirmations;
mod connection;
pub mod counts;
pub mod districts;
pub mod feed_closures;
pub mod imports;
pub mod issued;
pub mod jobs;
pub mod journal;
pub mod keys;
mod locks;
pub mod models;
pub mod notifications;
mod page;
pub mod promotions;
pub mod retention;
pub mod risk_scores;
pub mod settings;
pub mod stations;
pub mod stock;
pub mod systems;
pub mod weather;

pub use change::{Change, outdated_since};
pub use columns::Stamp;
pub use connection::{CONNECTIONS, connect, open, ping, promptly, snapshot};
pub use page::Newest;
