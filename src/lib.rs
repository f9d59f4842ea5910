//! Hourly bike-share demand forecasts, re-adapted each year with Gen-ROTDA.
//!
//! `docs/architecture.md` shows how the modules fit together.

pub mod api;
pub mod app;
pub mod bundle;
pub mod cli;
pub mod compute;
pub mod config;
pub mod embedded;
pub mod error;
pub mod forecast;
pub mod import;
pub mod jobs;
pub mod keys;
pub mod server;
pub mod simulate;
pub mod store;

/// Starts an HTTP client. TLS uses `ring`, which builds far faster than the default provider.
pub fn http_client() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "it lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
}
