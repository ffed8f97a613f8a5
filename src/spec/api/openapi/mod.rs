//! OpenAPI 2.0 to 3.2, with Azure's and Kubernetes' habits.

mod operation;
mod servers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{CatalogMiss, Contract, Description, FoundOperation, Guess, LazyBody, Lookup, Scope};
use crate::model::exchange::Request;
use crate::spec::route::{Captures, Router};
use crate::spec::schema::{Documents, Site};
use operation::OpenApiOperation;
use servers::Servers;

const VERSIONS: [&str; 4] = ["2", "3.0", "3.1", "3.2"];
/// Azure has paths with a query in the second.
const PATH_SECTIONS: [&str; 2] = ["paths", "x-ms-paths"];
/// The most segments that a base path may have.
const MAX_BASE: usize = 8;

/// Our extension that ties an operation to a name on the wire, where many share one URL.
pub const OPERATION_KEY: &str = "x-tfwire-operation";

pub struct OpenApi {
    documents: Arc<Documents>,
    path: PathBuf,
    servers: Servers,
    router: Router<Route>,
    /// Vault lists only POST and takes PUT for the same.
    put_means_post: bool,
    /// Azure has one document for each `api-version`.
    api_version: Option<String>,
    /// `None` if the document is never applied to a host that it does not name.
    guess: Option<Guess>,
    guessed_hosts: BTreeSet<String>,
    /// Its version of OpenAPI, if that is none of `VERSIONS`.
    unknown_version: Option<String>,
}

struct Route {
    method: String,
    section: &'static str,
    template: String,
    query: Vec<(String, String)>,
    operation: Option<String>,
    contract: OnceLock<Arc<Contract>>,
}

impl OpenApi {
    pub fn describes(root: &Value) -> bool {
        root.get("openapi").or(root.get("swagger")).is_some()
    }

    /// `alone` says that the user named this very file, and not a folder that holds it.
    pub fn new(documents: Arc<Documents>, path: &Path, alone: bool) -> anyhow::Result<Self> {
        let root = documents.root(path).context("it was not read")?;
        let (mut router, mut servers) = (Router::default(), Servers::of(root));
        let (mut has_put, mut is_versioned, mut count) = (false, false, 0);
        for section in PATH_SECTIONS {
            for (template, item) in root.entries(section) {
                for method in OpenApiOperation::methods(&documents, item) {
                    let Some(operation) = OpenApiOperation::at(&documents, root, item, method)
                    else {
                        continue;
                    };
                    count += 1;
                    has_put |= method == "put";
                    is_versioned |= operation.parameter("api-version").is_some();
                    servers.add(operation.item);
                    servers.add(operation.site);
                    let (path, query) = super::split_template(template);
                    let route = Route {
                        method: method.to_owned(),
                        section,
                        template: template.to_owned(),
                        query,
                        operation: operation.site.text(OPERATION_KEY).map(str::to_owned),
                        contract: OnceLock::new(),
                    };
                    router.insert(path, |name| operation.holds_slashes(name), route);
                }
            }
        }
        ensure!(count > 0, "it describes no operation under `paths`");
        let version = root.get("info").and_then(|info| info.text("version"));
        Ok(Self {
            api_version: version
                .filter(|v| is_versioned && is_dated(v))
                .map(str::to_owned),
            unknown_version: unknown_version(root.value),
            path: path.to_owned(),
            servers,
            router,
            put_means_post: !has_put,
            guess: alone.then(Guess::default),
            guessed_hosts: BTreeSet::new(),
            documents,
        })
    }

    /// The closest route below any base path that the request may have.
    fn route<'r>(&self, request: &'r Request, scope: &Scope, strict: bool) -> Option<Hit<'_, 'r>> {
        let path = request.url.path();
        let mut best: Option<Hit> = None;
        let splits = path
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([path.len()]);
        for (base, rest) in splits.take(MAX_BASE + 1).map(|at| path.split_at(at)) {
            let is_declared = self.servers.has_base(base) || scope.is_base(base);
            if !is_declared && (strict || !self.is_likely_base(base)) {
                continue;
            }
            self.router.matches(rest, &mut |found| {
                let route = found.route;
                let same_method = route.method.eq_ignore_ascii_case(&request.method);
                let stands_in = self.put_means_post && request.method == "PUT" && !strict;
                if !(same_method || stands_in && route.method == "post")
                    || !super::has_query(request, &route.query)
                    || (route.operation.is_some() && route.operation != request.operation)
                {
                    return;
                }
                let literal = found.literal + if is_declared { base.len() } else { 0 };
                let same_ending = route.template.ends_with('/') == path.ends_with('/');
                let rank = (literal, route.query.len(), same_ending);
                if best.as_ref().is_none_or(|best| rank > best.rank) {
                    let captures = found.captures;
                    best = Some(Hit {
                        route,
                        captures,
                        rank,
                    });
                }
            });
        }
        best
    }

    /// Whether requests may carry this prefix though the document does not say so.
    fn is_likely_base(&self, base: &str) -> bool {
        let first = base.split('/').nth(1).unwrap_or_default();
        base.is_empty() || (!self.router.starts_with(first) && self.servers.allows_base(base))
    }

    fn contract(&self, route: &Route) -> Arc<Contract> {
        let compile = || {
            let root = self.documents.root(&self.path)?;
            let item = root.get(route.section)?.get(&route.template)?;
            let operation = OpenApiOperation::at(&self.documents, root, item, &route.method)?;
            let methods = OpenApiOperation::methods(&self.documents, item);
            let listed = methods.filter(|method| {
                OpenApiOperation::at(&self.documents, root, item, method).is_some()
            });
            Some(Contract {
                neighbours: listed
                    .map(|method| format!("{} {}", method.to_ascii_uppercase(), route.template))
                    .collect(),
                ..operation.contract(&route.method, &route.template)
            })
        };
        let contract = route
            .contract
            .get_or_init(|| Arc::new(compile().unwrap_or_default()));
        Arc::clone(contract)
    }

    fn other_version(&self, request: &Request) -> Option<String> {
        let own = self.api_version.as_ref()?;
        let mut pairs = request.url.query_pairs();
        let (_, asked) = pairs.find(|(name, _)| name == "api-version")?;
        (!asked.eq_ignore_ascii_case(own)).then(|| asked.into_owned())
    }
}

struct Hit<'a, 'r> {
    route: &'a Route,
    captures: Captures<'r>,
    rank: (usize, usize, bool),
}

impl Description for OpenApi {
    fn find<'r>(&mut self, request: &'r Request, _: LazyBody, scope: &Scope) -> Lookup<'r> {
        let host = request.url.host();
        let is_own_host = scope.names_host() || self.servers.has_host(host);
        let guess = match &self.guess {
            Some(guess) if is_own_host => {
                guess.withdraw();
                None
            }
            Some(guess) if guess.stands() => Some(guess.clone()),
            _ if is_own_host => None,
            _ => return Err(CatalogMiss::Host),
        };
        let Some(hit) = self.route(request, scope, guess.is_some()) else {
            return Err(if is_own_host {
                CatalogMiss::Operation
            } else {
                CatalogMiss::Host
            });
        };
        if let Some(version) = self.other_version(request) {
            return Err(CatalogMiss::Version(version));
        }
        let found = FoundOperation {
            contract: self.contract(hit.route),
            captures: hit.captures,
            closeness: hit.rank.0,
            guess,
        };
        if found.guess.is_some() && self.guessed_hosts.len() < 5 {
            self.guessed_hosts.insert(host.to_owned());
        }
        Ok(found)
    }

    fn remarks(&self) -> Vec<String> {
        let stands = self.guess.as_ref().is_some_and(Guess::stands);
        let hosts = self.guessed_hosts.iter().filter(|_| stands);
        let file = self.path.display();
        let newer = self.unknown_version.iter().map(|version| {
            format!("{file} is OpenAPI {version}; what that has beyond 3.2 is not checked")
        });
        hosts
            .map(|host| {
                format!("{file} names another host; it was applied to {host}, whose paths fit")
            })
            .chain(newer)
            .collect()
    }
}

fn unknown_version(root: &Value) -> Option<String> {
    let stated = root.get("openapi").or(root.get("swagger"))?;
    // Without quotes, YAML reads `3.1` as a number.
    let version = stated.as_str().map_or(stated.to_string(), str::to_owned);
    let is_known = |known: &str| format!("{version}.").starts_with(&format!("{known}."));
    (version != "3" && !VERSIONS.into_iter().any(is_known)).then_some(version)
}

/// Like `2023-01-01` or `7.4`, as an `api-version` is; other APIs version their document apart.
fn is_dated(version: &str) -> bool {
    let version = version.trim_end_matches("-preview");
    crate::spec::route::is_version(version) && version.matches('.').count() < 2
}

/// A site's field, with its `$ref` followed.
fn followed<'d>(documents: &'d Documents, site: Site<'d>, key: &str) -> Option<Site<'d>> {
    documents.follow(site.get(key)?)
}
