//! The operations that API descriptions define, and which of them a request calls.

mod aws;
mod bare;
mod contract;
mod discovery;
mod openapi;
mod scope;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

pub use aws::Aws;
pub use bare::BareSchema;
pub use contract::{Content, Contract, Dialect, ListStyle, Parameter, ParameterLocation, Statuses};
pub use discovery::Discovery;
pub use openapi::{OPERATION_KEY, OpenApi};
pub use scope::{Scope, glob};

use crate::model::exchange::Request;
use crate::spec::route::Captures;
use parking_lot::Mutex;

/// Every description that the user gave.
#[derive(Default)]
pub struct Catalog {
    descriptions: Vec<(Scope, Mutex<Box<dyn Description>>)>,
    /// The models that happen to be installed, for what no given description covers.
    installed: Option<Mutex<Aws>>,
    schemas: Vec<BareSchema>,
    remarks: Vec<String>,
}

/// Operations that are compiled when a request first calls them.
pub trait Description: Send {
    /// The request is within `scope`.
    fn find<'r>(&mut self, request: &'r Request, body: LazyBody, scope: &Scope) -> Lookup<'r>;

    /// Sentences for the summary about how the description was used.
    fn remarks(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A request's body, decoded only if it is asked for.
pub type LazyBody<'b> = &'b dyn Fn() -> Option<&'b Value>;

pub type Lookup<'r> = Result<FoundOperation<'r>, CatalogMiss>;

pub struct FoundOperation<'r> {
    pub contract: Arc<Contract>,
    pub captures: Captures<'r>,
    /// The highest wins among descriptions.
    pub closeness: usize,
    pub guess: Option<Guess>,
}

/// A description was applied to a host that it does not name, such as a staging server.
/// That is withdrawn if the traffic turns out to hold a host that it does name.
#[derive(Clone, Default)]
pub struct Guess(Arc<AtomicBool>);

/// Why no operation was found, from the least to the most telling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CatalogMiss {
    Host,
    Operation,
    /// The `api-version` that the request asks for.
    Version(String),
}

impl Catalog {
    pub fn add(&mut self, scope: Scope, description: impl Description + 'static) {
        self.descriptions
            .push((scope, Mutex::new(Box::new(description))));
    }

    pub fn add_schema(&mut self, schema: BareSchema) {
        self.schemas.push(schema);
    }

    pub fn add_remark(&mut self, remark: String) {
        self.remarks.push(remark);
    }

    pub fn fall_back_on(&mut self, installed: Aws) {
        self.installed = Some(Mutex::new(installed));
    }

    /// False if it is plain from the host alone that nothing describes a request.
    pub fn may_describe(&self, host: &str) -> bool {
        !self.descriptions.is_empty() || !self.schemas.is_empty() || Aws::is_own_host(host)
    }

    /// The closest operation in any description; of equals, the one given first.
    pub fn find<'r>(&self, request: &'r Request, body: LazyBody) -> Lookup<'r> {
        let within = self.descriptions.iter();
        let within = within.filter(|(scope, _)| scope.contains(request));
        let lookups =
            within.map(|(scope, description)| description.lock().find(request, body, scope));
        match (
            lookups.fold(Err(CatalogMiss::Host), closer),
            &self.installed,
        ) {
            (Err(CatalogMiss::Host), Some(installed)) => {
                installed.lock().find(request, body, &Scope::default())
            }
            (lookup, _) => lookup,
        }
    }

    pub fn schemas(&self) -> &[BareSchema] {
        &self.schemas
    }

    pub fn remarks(&self) -> Vec<String> {
        let used = self
            .descriptions
            .iter()
            .flat_map(|(_, d)| d.lock().remarks());
        let installed = self.installed.iter().flat_map(|own| own.lock().remarks());
        self.remarks
            .iter()
            .cloned()
            .chain(used)
            .chain(installed)
            .collect()
    }
}

impl Guess {
    pub fn stands(&self) -> bool {
        !self.0.load(Ordering::Relaxed)
    }

    fn withdraw(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn closer<'r>(first: Lookup<'r>, second: Lookup<'r>) -> Lookup<'r> {
    let rank = |found: &FoundOperation| (found.guess.is_none(), found.closeness);
    match (first, second) {
        (Ok(first), Ok(second)) if rank(&second) > rank(&first) => Ok(second),
        (Ok(found), _) | (Err(_), Ok(found)) => Ok(found),
        (Err(first), Err(second)) => Err(first.max(second)),
    }
}

pub fn takes_body(method: &str) -> bool {
    matches!(method, "POST" | "PUT" | "PATCH")
}

/// A template's path, and the query that some descriptions append to tell operations apart.
fn split_template(template: &str) -> (&str, Vec<(String, String)>) {
    let template = template.split('#').next().unwrap_or(template);
    let (path, query) = template.split_once('?').unwrap_or((template, ""));
    let pairs = form_urlencoded::parse(query.as_bytes());
    (path, pairs.into_owned().collect())
}

/// Whether the request has each parameter, with the same value where one is written out.
fn has_query(request: &Request, wanted: &[(String, String)]) -> bool {
    wanted.iter().all(|(name, value)| {
        let is_free = value.is_empty() || value.starts_with('{');
        let mut pairs = request.url.query_pairs();
        pairs.any(|(n, v)| n == *name && (is_free || v == *value))
    })
}
