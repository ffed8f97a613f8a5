//! An OpenAPI document learned from known-good traffic. It holds names and types, never values.

mod paths;
mod shape;

pub use paths::looks_generated;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::model::traffic::Traffic;
use crate::spec::api::OPERATION_KEY;
use crate::spec::route;
use crate::wire::body::{Decoded, Format};
use crate::wire::decoded::DecodedExchange;
use paths::CollectionIds;
use shape::{Shape, ShapeDetail};

const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

#[derive(Default)]
pub struct Learner {
    ids: CollectionIds,
    origins: BTreeSet<String>,
    /// By path and method.
    operations: BTreeMap<(String, String), Operation>,
}

#[derive(Default)]
struct Operation {
    name: Option<String>,
    calls: usize,
    /// How many calls had each query parameter.
    query: BTreeMap<String, usize>,
    bodies: usize,
    request: Contents,
    responses: BTreeMap<u16, Contents>,
}

/// By media type.
type Contents = BTreeMap<&'static str, Shape>;

impl Learner {
    /// Learns from the calls that succeeded.
    pub fn add(&mut self, traffic: &dyn Traffic) {
        for call in traffic.exchanges().map(DecodedExchange::new) {
            let request = &call.exchange.request;
            let method = request.method.to_ascii_lowercase();
            let succeeded = call
                .exchange
                .status()
                .filter(|status| (200..300).contains(status));
            let Some(status) = succeeded.filter(|_| METHODS.contains(&&*method)) else {
                continue;
            };
            let scheme = if request.url.as_str().starts_with("http:") {
                "http"
            } else {
                "https"
            };
            self.origins
                .insert(format!("{scheme}://{}", request.url.authority()));
            let operation = self
                .operations
                .entry((self.ids.template(request), method))
                .or_default();
            operation.name.clone_from(&request.operation);
            operation.calls += 1;
            for name in BTreeSet::from_iter(request.url.query_pairs().map(|(name, _)| name)) {
                *operation.query.entry(name.into_owned()).or_default() += 1;
            }
            operation.bodies += usize::from(add_body(&mut operation.request, call.sent()));
            let responses = operation.responses.entry(status).or_default();
            if let Some(body) = call.returned() {
                add_body(responses, body);
            }
            self.ids.learn(&call);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    pub fn document(&self) -> Value {
        let mut paths = json!({});
        for ((path, method), operation) in &self.operations {
            paths[path][method] = operation.describe(path);
        }
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Inferred from recorded traffic",
                "description": "A request field is required here if every recorded call sent it. Edit freely.",
                "version": "0",
            },
            "servers": Vec::from_iter(self.origins.iter().map(|url| json!({"url": url}))),
            "paths": paths,
        })
    }
}

/// Returns whether the body had fields to learn.
fn add_body(contents: &mut Contents, body: &Decoded) -> bool {
    let media_type = match body.format {
        Format::Json | Format::Kubernetes => "application/json",
        Format::Form => "application/x-www-form-urlencoded",
        Format::Xml => "application/xml",
        Format::Cbor => "application/cbor",
        Format::Multipart => "multipart/form-data",
        Format::Yaml => "application/yaml",
        _ => return false,
    };
    // A schema describes what is within XML's root element.
    let within_root = |tree: &'_ Value| {
        tree.as_object()
            .and_then(|root| root.values().next())
            .cloned()
    };
    let tree = match &body.value {
        Some(tree) if body.format == Format::Xml => within_root(tree),
        tree => tree.clone(),
    };
    tree.map(|tree| {
        contents
            .entry(media_type)
            .or_default()
            .add(&tree, body.format.is_untyped())
    })
    .is_some()
}

impl Operation {
    fn describe(&self, path: &str) -> Value {
        let in_path = route::parameters(path).map(|name| (name, "path", true));
        let in_query = self
            .query
            .iter()
            .map(|(name, calls)| (&**name, "query", *calls == self.calls));
        let parameters = in_path.chain(in_query).map(|(name, place, required)| {
            json!({"name": name, "in": place, "required": required, "schema": {"type": "string"}})
        });
        let parameters: Vec<_> = parameters.collect();
        let mut operation = Map::new();
        operation.extend(
            self.name
                .as_deref()
                .map(|name| (OPERATION_KEY.into(), name.into())),
        );
        operation
            .extend((!parameters.is_empty()).then(|| ("parameters".into(), parameters.into())));
        if !self.request.is_empty() {
            let content = describe(&self.request, ShapeDetail::Request);
            operation.insert(
                "requestBody".into(),
                json!({"required": self.bodies == self.calls, "content": content}),
            );
        }
        let responses = self.responses.iter().map(|(status, contents)| {
            (status.to_string(), json!({"description": "As recorded", "content": describe(contents, ShapeDetail::Response)}))
        });
        operation.insert("responses".into(), Value::from_iter(responses));
        operation.into()
    }
}

fn describe(contents: &Contents, detail: ShapeDetail) -> Value {
    let described = contents
        .iter()
        .map(|(media_type, shape)| (*media_type, json!({"schema": shape.schema(detail)})));
    Value::Object(
        described
            .map(|(media_type, content)| (media_type.to_owned(), content))
            .collect(),
    )
}
