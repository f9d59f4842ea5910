//! A client that keeps tests short.

use std::collections::BTreeMap;

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use super::eventually;

/// A CSV row, by column name.
pub type Row = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: String,
    pub system: String,
    http: reqwest::Client,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: bytes::Bytes,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            bytes: response.bytes().await.unwrap(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.ok().bytes).unwrap()
    }

    /// Asserts a problem document with this status, whose detail holds `cause`.
    #[track_caller]
    pub fn refused(&self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(self.headers["content-type"], "application/problem+json");
        let problem: Value = serde_json::from_slice(&self.bytes).unwrap();
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem} does not mention {cause:?}");
    }
}

impl Api {
    pub fn new(url: &str, key: &str) -> Self {
        let http = dockcast::http::client().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url: url.into(), key: key.into(), system: "city".into(), http }
    }

    pub fn for_system(&self, system: &str) -> Self {
        Self { system: system.into(), ..self.clone() }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.into(), ..self.clone() }
    }

    /// The secret of a new key, which is named after its role.
    pub async fn create_key(&self, role: &str, system: Option<&str>) -> String {
        let key =
            self.post_json("/v1/keys", json!({ "name": role, "role": role, "system": system })).await.json();
        key["secret"].as_str().unwrap().into()
    }

    /// A path without a leading slash is under the system's.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let path =
            if path.starts_with('/') { path.into() } else { format!("/v1/systems/{}/{path}", self.system) };
        self.http
            .request(method, format!("{}{}", self.url, path.trim_end_matches('/')))
            .bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> Answer {
        Answer::to(self.request(Method::POST, path).body(body)).await
    }

    pub async fn post_json(&self, path: &str, body: Value) -> Answer {
        self.post(path, body.to_string()).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    pub async fn put_system(&self, settings: Value) -> Answer {
        Answer::to(self.request(Method::PUT, "").json(&settings)).await
    }

    pub async fn create_system(&self, timezone: &str) -> Self {
        self.put_system(json!({ "timezone": timezone })).await.ok();
        self.clone()
    }

    pub async fn items(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).await.json()["items"].take()).unwrap()
    }

    pub async fn csv(&self, path: &str) -> Vec<Row> {
        let answer = Answer::to(self.request(Method::GET, path).query(&[("format", "csv")])).await;
        csv::Reader::from_reader(&answer.ok().bytes[..]).deserialize().map(Result::unwrap).collect()
    }

    /// The sum of a column of a CSV answer.
    pub async fn total(&self, path: &str, column: &str) -> f64 {
        self.csv(path).await.iter().map(|row| row[column].parse().unwrap_or(0.0)).sum()
    }

    /// The job, once it has ended.
    pub async fn ended(&self, id: &Value) -> Value {
        eventually("the job ends", async || {
            let job = self.get(&format!("/v1/jobs/{id}")).await.json();
            (job["state"] != "queued" && job["state"] != "running").then_some(job)
        })
        .await
    }

    /// The result of a job that must succeed.
    pub async fn run_job(&self, path: &str, request: Value) -> Value {
        let mut job = self.ended(&self.post_json(path, request).await.json()["id"]).await;
        assert_eq!(job["state"], "succeeded", "{job}");
        job["result"].take()
    }

    pub async fn adapt(&self, request: Value) -> Value {
        self.run_job("adaptations", request).await
    }

    pub async fn champion(&self) -> Value {
        self.get("").await.json()["champion"].take()
    }
}
