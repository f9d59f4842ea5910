//! The command line's connection to a server.

use std::fs;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, ValueEnum};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::output;
use crate::{
    api::{basis::WARNING_HEADER, listing::Page, problem::Problem, systems::System},
    server::{
        config::DataDir,
        local_files::{KEY_FILE, URL_FILE},
    },
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The system [default: the only one]
    #[arg(long, short, env = "DOCKCAST_SYSTEM", global = true)]
    system: Option<String>,
    /// The server [default: the one running on the embedded database, or http://127.0.0.1:8080]
    #[arg(long, env = "DOCKCAST_URL", global = true)]
    url: Option<Url>,
    /// The API key [default: DOCKCAST_OPERATOR_KEY, or the embedded database's local key]
    #[arg(long, env = "DOCKCAST_KEY", hide_env_values = true, global = true)]
    key: Option<String>,
    #[command(flatten)]
    data_dir: DataDir,
    /// How to print the answer
    #[arg(long, value_enum, default_value = "table", global = true)]
    format: Format,
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    key: String,
    pub system: Option<String>,
    pub format: Format,
}

impl Client {
    pub fn new(connection: Connection) -> Result<Self> {
        let local = |name| {
            fs::read_to_string(connection.data_dir.path().join(name)).ok().map(|text| text.trim().to_owned())
        };
        let local_url: Option<Url> = local(URL_FILE).and_then(|url| url.parse().ok());
        let url = connection.url.or(local_url.clone()).map_or_else(|| "http://127.0.0.1:8080".parse(), Ok)?;
        // The local key goes only to the server that it belongs to.
        let local_key = local(KEY_FILE).filter(|_| local_url.as_ref() == Some(&url));
        let key = connection.key.or(std::env::var("DOCKCAST_OPERATOR_KEY").ok()).or(local_key).context(
            "no server is running on this data folder: start one with `dockcast serve`, or give --url and --key",
        )?;
        Ok(Self { system: connection.system, format: connection.format, ..Self::to(url, key)? })
    }

    pub fn to(url: Url, key: String) -> Result<Self> {
        let is_local = matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
        let http = if is_local { crate::http::client().no_proxy() } else { crate::http::client() };
        // Loading the system's certificates takes longer than most commands do.
        let http = if url.scheme() == "http" { http.tls_certs_only([]) } else { http };
        Ok(Self { http: http.build()?, url, key, system: None, format: Format::Table })
    }

    /// `path` is the segments after `/v1`.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        self.http.request(method, url).bearer_auth(&self.key)
    }

    /// `path` is the segments after the system's.
    pub async fn to_system(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        Ok(self.request(method, &[&["systems", &self.slug().await?], path].concat()))
    }

    pub async fn get(&self, path: &[&str]) -> Result<RequestBuilder> {
        self.to_system(Method::GET, path).await
    }

    pub async fn post(&self, path: &[&str]) -> Result<RequestBuilder> {
        self.to_system(Method::POST, path).await
    }

    pub async fn slugs(&self) -> Result<Vec<String>> {
        let systems: Page<System> = json(self.request(Method::GET, &["systems"])).await?;
        Ok(systems.items.into_iter().map(|system| system.slug).collect())
    }

    pub async fn slug(&self) -> Result<String> {
        if let Some(slug) = &self.system {
            return Ok(slug.clone());
        }
        match &self.slugs().await?[..] {
            [only] => Ok(only.clone()),
            [] => {
                bail!("there is no system yet: `dockcast import --timezone America/New_York FILE` makes one")
            }
            several => bail!("choose a system with --system: {}", several.join(", ")),
        }
    }

    /// Prints a listing in the chosen format. A table shows only the first `rows`.
    pub async fn list(&self, request: RequestBuilder, rows: usize) -> Result<()> {
        if self.format == Format::Json {
            return output::json(&all_pages(request).await?);
        }
        let mut response = send(request.query(&[("format", "csv")])).await?;
        for warning in response.headers().get_all(WARNING_HEADER) {
            eprintln!("Warning: {}", output::plain(&String::from_utf8_lossy(warning.as_bytes())));
        }
        if self.format == Format::Table {
            return output::csv_as_table(&response.bytes().await?, rows);
        }
        while let Some(chunk) = response.chunk().await? {
            output::raw(&chunk)?;
        }
        Ok(())
    }

    /// Prints an answer as JSON if that was chosen, and otherwise what `describe` says of it.
    pub fn show<T: serde::Serialize>(&self, answer: &T, describe: impl FnOnce(&T) -> String) -> Result<()> {
        if self.format == Format::Json { output::json(answer) } else { output::line(&describe(answer)) }
    }
}

/// Turns a problem document into an error.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.map_err(|error| match error.url().map(Url::origin) {
        Some(server) if error.is_connect() => {
            anyhow!("cannot reach {}: is the server running?", server.ascii_serialization())
        }
        _ => error.into(),
    })?;
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status();
    let detail = response
        .json::<Problem>()
        .await
        .map_or_else(|_| format!("the server answered {status}"), |problem| problem.detail);
    bail!("{}", output::plain(&detail))
}

pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    Ok(send(request).await?.json().await?)
}

/// The first page, with the items of the others added.
pub async fn all_pages(request: RequestBuilder) -> Result<Value> {
    let again = || request.try_clone().context("a listing has no body");
    let mut all: Value = json(again()?).await?;
    while let Some(after) = all["next"].as_i64() {
        let page: Page<Value> = json(again()?.query(&[("after", after)])).await?;
        all["items"].as_array_mut().context("a page has items")?.extend(page.items);
        all["next"] = page.next.into();
    }
    Ok(all)
}
