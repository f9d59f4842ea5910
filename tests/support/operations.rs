//! The operations of the OpenAPI document.

use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::Api;

pub struct Operation {
    pub id: String,
    pub method: Method,
    pub path: String,
    pub described: Value,
}

pub fn operations() -> Vec<Operation> {
    let document = serde_json::to_value(dockcast::api::openapi()).unwrap();
    let paths = document["paths"].as_object().unwrap().iter();
    let each =
        paths.flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |entry| (path, entry)));
    each.map(|(path, (method, described))| Operation {
        id: described["operationId"].as_str().unwrap().into(),
        method: method.to_uppercase().parse().unwrap(),
        path: path.clone(),
        described: described.clone(),
    })
    .collect()
}

impl Operation {
    pub fn writes(&self) -> bool {
        self.method != Method::GET
    }

    /// The call on the client's system, with the document's example as its body.
    pub fn request(&self, api: &Api, id: i64) -> RequestBuilder {
        let path = self.path.replace("{system}", &api.system).replace("{station}", "S001");
        let request = api.request(self.method.clone(), &path.replace("{id}", &id.to_string()));
        let content = self.described["requestBody"]["content"].as_object();
        match content.and_then(|content| content.values().next()).map(|content| &content["example"]) {
            Some(Value::String(file)) => request.body(file.clone()),
            Some(body) => request.json(body),
            None => request,
        }
    }
}
