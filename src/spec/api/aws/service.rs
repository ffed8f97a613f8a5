//! One service's operations, in whichever of its protocols a request speaks.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::shapes::{Encoding, Shapes};
use crate::model::exchange::Request;
use crate::spec::api::{
    Content, Contract, Dialect, Parameter, ParameterLocation, Statuses, has_query, split_template,
};
use crate::spec::route::Router;
use crate::spec::schema::{Node, NodeId};

/// What the query protocols put beside an operation's own members.
const QUERY_FRAME: [&str; 2] = ["Action", "Version"];

pub struct Service {
    model: Value,
    /// Empty unless the service is a REST one.
    routes: Router<Route>,
    /// S3's routes when the bucket is in the host name.
    routes_in_bucket: Router<Route>,
    contracts: HashMap<(String, Encoding), Arc<Contract>>,
}

struct Route {
    operation: String,
    query: Vec<(String, String)>,
}

impl Service {
    pub fn new(mut model: Value) -> Self {
        drop_documentation(&mut model);
        let (mut routes, mut routes_in_bucket) = (Router::default(), Router::default());
        let operations = model["operations"]
            .as_object()
            .filter(|_| rest_encoding(&model).is_some());
        for (name, operation) in operations.into_iter().flatten() {
            let (path, query) =
                split_template(operation["http"]["requestUri"].as_str().unwrap_or("/"));
            let route = || Route {
                operation: name.clone(),
                query: query.clone(),
            };
            routes.insert(path, |_| false, route());
            if let Some(path) = path.strip_prefix("/{Bucket}") {
                routes_in_bucket.insert(path, |_| false, route());
            }
        }
        Self {
            model,
            routes,
            routes_in_bucket,
            contracts: HashMap::new(),
        }
    }

    pub fn contract(&mut self, request: &Request) -> Option<Arc<Contract>> {
        let key = match rest_encoding(&self.model) {
            Some(encoding) => (self.route(request)?, encoding),
            None => (request.operation.clone()?, self.rpc_encoding(request)),
        };
        self.model["operations"].get(&key.0)?;
        let entry = self.contracts.entry(key);
        Some(
            entry
                .or_insert_with_key(|(name, encoding)| {
                    Arc::new(compile(&self.model, name, *encoding))
                })
                .clone(),
        )
    }

    /// A service may speak several protocols, so the request decides.
    fn rpc_encoding(&self, request: &Request) -> Encoding {
        if request.headers.get("smithy-protocol").is_some()
            || request.headers.get("x-amz-target").is_some()
        {
            Encoding::Members
        } else if self.model["metadata"]["protocol"] == "ec2" {
            Encoding::Ec2
        } else {
            Encoding::Query
        }
    }

    fn route(&self, request: &Request) -> Option<String> {
        let is_s3 = |label: &str| label == "s3" || label.starts_with("s3-");
        let in_bucket = request.url.host().split('.').skip(1).any(is_s3)
            && self.model["metadata"]["endpointPrefix"] == "s3";
        let routes = if in_bucket {
            &self.routes_in_bucket
        } else {
            &self.routes
        };
        let mut best = None;
        routes.matches(request.url.path(), &mut |found| {
            let Route {
                operation: name,
                query,
            } = found.route;
            let operation = &self.model["operations"][name];
            if operation["http"]["method"] != *request.method || !has_query(request, query) {
                return;
            }
            // PutObject, CopyObject and UploadPart differ only in the parameters that they require.
            let input =
                &self.model["shapes"][operation["input"]["shape"].as_str().unwrap_or_default()];
            let required = parameters(input).filter(|parameter| parameter.required);
            let evidence: isize = required
                .map(|parameter| {
                    if is_present(&parameter, request) {
                        1
                    } else {
                        -1
                    }
                })
                .sum();
            let is_named = request.operation.as_ref() == Some(name);
            let rank = (
                is_named,
                found.literal,
                query.len(),
                evidence,
                operation["deprecated"] != true,
            );
            best = best.max(Some((rank, name)));
        });
        best.map(|(_, name)| name.clone())
    }
}

fn rest_encoding(model: &Value) -> Option<Encoding> {
    match model["metadata"]["protocol"].as_str()? {
        "rest-json" => Some(Encoding::Json),
        "rest-xml" => Some(Encoding::Xml),
        _ => None,
    }
}

fn is_present(parameter: &Parameter, request: &Request) -> bool {
    match parameter.location {
        ParameterLocation::Header => request.headers.get(&parameter.name).is_some(),
        _ => request
            .url
            .query_pairs()
            .any(|(name, _)| name == parameter.name),
    }
}

/// The members of an input that travel in the query or a header, without their schemas.
fn parameters(input: &Value) -> impl Iterator<Item = Parameter> {
    located(input).map(|(parameter, _)| parameter)
}

fn located(input: &Value) -> impl Iterator<Item = (Parameter, &Value)> {
    input["members"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(move |(name, member)| {
            let location = match member["location"].as_str()? {
                "querystring" => ParameterLocation::Query,
                "header" => ParameterLocation::Header,
                _ => return None,
            };
            let parameter = Parameter {
                name: member["locationName"].as_str().unwrap_or(name).to_owned(),
                location,
                required: input["required"]
                    .as_array()
                    .is_some_and(|all| all.iter().any(|r| r == name)),
                schema: None,
                items: crate::spec::api::ListStyle::One,
            };
            Some((parameter, member))
        })
}

fn compile(model: &Value, name: &str, encoding: Encoding) -> Contract {
    let operation = &model["operations"][name];
    let mut shapes = Shapes::new(&model["shapes"]);
    let mut contract = Contract {
        name: format!(
            "{} {name}",
            model["metadata"]["serviceId"].as_str().unwrap_or("AWS")
        ),
        dialect: Dialect::Aws,
        ..Contract::default()
    };
    for (mut parameter, member) in located(shapes.of(&operation["input"])) {
        // Lists and maps are spread or joined, and an empty one is left out.
        let is_scalar = !matches!(shapes.of(member)["type"].as_str(), Some("list" | "map"));
        parameter.required &= is_scalar;
        parameter.schema = is_scalar.then(|| shapes.compile(member, Encoding::Xml));
        contract.parameters.push(parameter);
    }
    let is_query = matches!(encoding, Encoding::Query | Encoding::Ec2);
    let mut sent = body(&mut shapes, &operation["input"], encoding);
    let mut returned = body(
        &mut shapes,
        &operation["output"],
        if is_query { Encoding::Xml } else { encoding },
    );
    contract.opaque = sent.is_none() || returned.is_none();
    if is_query {
        let any = shapes.schemas.add(Node::default());
        let frame = Node {
            all_of: Vec::from_iter(sent),
            ..Node::object(QUERY_FRAME.map(|name| (name, any)))
        };
        sent = Some(shapes.schemas.add(frame));
    }
    if let (Some(wrapper), Some(result)) = (
        operation["output"]["resultWrapper"]
            .as_str()
            .filter(|_| is_query),
        returned,
    ) {
        returned = Some(shapes.schemas.add(Node::object([(wrapper, result)])));
    }
    let input = shapes.of(&operation["input"]);
    let is_required = |member: &Value| {
        input["required"]
            .as_array()
            .is_some_and(|all| all.contains(member))
    };
    // A query protocol's members may be in the URL instead.
    contract.needs_body = !is_query && input.get("payload").is_none_or(is_required);
    contract.request.extend(sent.map(Content::any));
    contract.responses.push((
        Statuses::Class(2),
        Vec::from_iter(returned.map(Content::any)),
    ));
    contract.schemas = shapes.schemas;
    contract
}

/// The schema of an input's or output's body; `None` if that is the user's own data.
fn body<'m>(shapes: &mut Shapes<'m>, reference: &'m Value, encoding: Encoding) -> Option<NodeId> {
    let shape = shapes.of(reference);
    let Some(payload) = shape["payload"].as_str() else {
        return Some(shapes.compile(reference, encoding));
    };
    let member = &shape["members"][payload];
    let is_structured =
        shapes.of(member)["type"] == "structure" && shapes.of(member)["eventstream"] != true;
    is_structured.then(|| shapes.compile(member, encoding))
}

/// Prose is most of a model.
fn drop_documentation(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|key, field| key != "documentation" || !field.is_string());
        fields.values_mut().for_each(drop_documentation);
    }
}
