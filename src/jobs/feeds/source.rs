//! Fetches a publisher's documents, and keeps its secrets from everyone else.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use reqwest::{
    Client, RequestBuilder, Response, StatusCode, Url,
    header::{HeaderMap, LOCATION, RETRY_AFTER},
    redirect::Policy,
};

/// This counts the bytes after unpacking.
const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_REASON_CHARACTERS: usize = 300;
/// A shorter value, such as the `en` of `?lang=en`, occurs in ordinary words, so it is hidden only after its name.
const SHORTEST_SECRET: usize = 6;

/// An answer whose status is not a success.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    /// How long a 429 or 503 asked to be left alone.
    pub retry_after: Option<Duration>,
    /// The `reason` of a JSON body, which is how Open-Meteo explains itself.
    pub reason: Option<String>,
}

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the answer is {}", self.status)?;
        if let Some(wait) = self.retry_after {
            write!(out, ", with a Retry-After of {} s", wait.as_secs())?;
        }
        self.reason.iter().try_for_each(|reason| write!(out, ": {reason}"))
    }
}

/// A configured URL. Its query, its password and the headers are secrets, which go with every request to
/// its origin and with no other.
pub struct Source {
    client: Client,
    url: Url,
    headers: HeaderMap,
}

impl Source {
    pub fn new(url: Url, headers: HeaderMap) -> Result<Self> {
        let client = crate::http::client()
            .user_agent(concat!("dockcast/", env!("CARGO_PKG_VERSION")))
            .timeout(Duration::from_secs(60))
            .gzip(true)
            // The client's own redirects would take the headers along, and the query too as the `Referer`.
            .redirect(Policy::none());
        Ok(Self { client: client.build()?, url, headers })
    }

    /// The document at the configured URL.
    pub async fn fetch_own(&self) -> Result<Bytes> {
        self.fetch(self.url.as_str()).await
    }

    /// The document at `link`, which may be relative to the configured URL.
    pub async fn fetch(&self, link: &str) -> Result<Bytes> {
        let mut url = self.url.join(link).context("its address is not a URL")?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.request(url.clone()).send().await.map_err(reqwest::Error::without_url)?;
            match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                Some(location) => url = url.join(location.to_str()?).context("a redirect is not to a URL")?,
                None if response.status().is_success() => return body(response).await,
                None if self.is_own(&url) => bail!(self.refusal(response).await),
                None => {
                    let origin = url.origin().ascii_serialization();
                    return Err(self.refusal(response).await)
                        .context(format!("at {origin}, which as another origin is sent no key or header"));
                }
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    /// `text` without the secrets, which a publisher may have quoted in anything that it sent.
    pub fn redact(&self, text: &str) -> String {
        let pairs = self.url.query().into_iter().flat_map(|query| query.split('&'));
        let pairs = pairs.filter(|pair| !pair.is_empty());
        let written = pairs.clone().filter_map(|pair| Some(pair.split_once('=')?.1));
        let decoded: Vec<_> = self.url.query_pairs().map(|(_, value)| value).collect();
        let headers = self.headers.values().filter_map(|value| value.to_str().ok());
        let values = written
            .chain(decoded.iter().map(AsRef::as_ref))
            .chain(headers.flat_map(str::split_whitespace))
            .chain(self.url.password())
            .filter(|value| value.len() >= SHORTEST_SECRET);
        values.chain(pairs).fold(text.into(), |text: String, secret| text.replace(secret, "[hidden]"))
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.url.origin()
    }

    /// A query that needs no change is left as it was written, since it may be signed.
    fn request(&self, mut url: Url) -> RequestBuilder {
        let secrets: Vec<_> = self.url.query_pairs().into_owned().collect();
        let mut given: Vec<_> = url.query_pairs().into_owned().collect();
        if !self.is_own(&url) {
            // Many servers repeat the request's query in a redirect.
            if given.extract_if(.., |pair| secrets.contains(pair)).count() > 0 {
                url.query_pairs_mut().clear().extend_pairs(given);
            }
            return self.client.get(url);
        }
        for (name, value) in secrets.iter().filter(|(name, _)| given.iter().all(|(other, _)| other != name)) {
            url.query_pairs_mut().append_pair(name, value);
        }
        if url.username().is_empty() {
            // These fail only for a URL without a host, which has no origin to share.
            let _ = (url.set_username(self.url.username()), url.set_password(self.url.password()));
        }
        self.client.get(url).headers(self.headers.clone())
    }

    async fn refusal(&self, response: Response) -> Refusal {
        #[derive(serde::Deserialize)]
        struct Explanation {
            reason: String,
        }
        let status = response.status();
        let is_busy = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        let header = response.headers().get(RETRY_AFTER).filter(|_| is_busy);
        let retry_after = header.and_then(|value| retry_after(value.to_str().ok()?, SystemTime::now()));
        let explanation = body(response).await.ok().and_then(|body| serde_json::from_slice(&body).ok());
        // Secrets are hidden before the cut, which could leave half of one.
        let shorten =
            |Explanation { reason }| self.redact(&reason).chars().take(MAX_REASON_CHARACTERS).collect();
        Refusal { status, retry_after, reason: explanation.map(shorten) }
    }
}

async fn body(mut response: Response) -> Result<Bytes> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_DOCUMENT_BYTES, "the document is over {} MB", MAX_DOCUMENT_BYTES >> 20);
    }
    Ok(body.into())
}

/// RFC 9110, section 10.2.3, allows a number of seconds or an HTTP date.
fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default());
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = httpdate::parse_http_date("Tue, 15 Apr 2025 08:00:00 GMT").unwrap();
        for (value, seconds) in [
            ("120", Some(120)),
            ("Tue, 15 Apr 2025 08:10:00 GMT", Some(600)),
            ("Tue, 15 Apr 2025 07:00:00 GMT", Some(0)),
            ("-5", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }

    #[test]
    fn secrets_are_hidden_as_written_and_as_decoded_and_short_values_spare_other_words() {
        let url = "http://127.0.0.1/gbfs.json?key=open%2Fsesame&lang=en".parse().unwrap();
        let headers = [(reqwest::header::AUTHORIZATION, "Key letmein1".parse().unwrap())];
        let source = Source::new(url, headers.into_iter().collect()).unwrap();
        assert_eq!(
            source.redact("then open%2Fsesame, open/sesame, letmein1 and lang=en"),
            "then [hidden], [hidden], [hidden] and [hidden]"
        );
    }
}
