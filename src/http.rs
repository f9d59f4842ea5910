//! Outgoing HTTP.

/// Starts an HTTP client. TLS uses `ring`, which builds far faster than the default provider.
///
/// It does not ask for gzip unless told to, since an unpacked answer has no length to show progress by.
pub fn client() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "it lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_gzip()
}
