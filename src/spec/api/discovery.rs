//! Google's Discovery documents.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::{
    CatalogMiss, Content, Contract, Description, Dialect, FoundOperation, LazyBody, ListStyle,
    Lookup, Parameter, ParameterLocation, Scope, Statuses, closer,
};
use crate::files::lazy::{LazyFiles, peek};
use crate::model::exchange::{Request, Url};
use crate::spec::route::{self, Captures, Router};
use crate::spec::schema::{Compiler, Documents, Flavor, Node, Pattern, Site};
use crate::wire::body::pointer;

pub struct Discovery {
    read: fn(&Path) -> anyhow::Result<Value>,
    entries: Vec<Entry>,
    remarks: Vec<String>,
}

struct Entry {
    path: PathBuf,
    /// `None` if the start of the file does not say.
    base: Option<Url>,
    /// `Some(None)` if it could not be read.
    api: Option<Option<Api>>,
}

struct Api {
    documents: Documents,
    host: String,
    version: String,
    router: Router<Route>,
}

struct Route {
    /// Where the method is in the document.
    pointer: String,
    verb: String,
    is_upload: bool,
    /// What each of the template's parameters must match.
    patterns: Vec<Option<Pattern>>,
    contract: OnceLock<Arc<Contract>>,
}

impl Discovery {
    pub fn describes(root: &Value) -> bool {
        root.get("discoveryVersion").is_some() || root["kind"] == "discovery#restDescription"
    }

    /// Keys are sorted, so a long list of OAuth scopes may be all that the start shows.
    pub fn starts(head: &str) -> bool {
        head.contains("\"discoveryVersion\"")
            || head.contains("\"batchPath\"")
            || peek(head, "auth").is_none()
                && head.contains("\"oauth2\"")
                && head.contains("googleapis.com/auth/")
                && !head.contains("\"info\"")
    }

    pub fn new(files: LazyFiles) -> Self {
        let entry = |path: PathBuf| {
            let base =
                peek(&(files.head)(&path), "baseUrl").and_then(|url| Some(url.as_str()?.into()));
            Entry {
                path,
                base,
                api: None,
            }
        };
        Self {
            read: files.read,
            entries: files.paths.into_iter().map(entry).collect(),
            remarks: Vec::new(),
        }
    }
}

impl Description for Discovery {
    fn find<'r>(&mut self, request: &'r Request, _: LazyBody, scope: &Scope) -> Lookup<'r> {
        let is_alone = self.entries.len() == 1;
        let mut best = Err(CatalogMiss::Host);
        for entry in self
            .entries
            .iter_mut()
            .filter(|entry| is_alone || entry.may_describe(request))
        {
            let api = entry.api.get_or_insert_with(|| {
                let root = (self.read)(&entry.path)
                    .map_err(|error| self.remarks.push(format!("{error:#}")));
                Api::new(&entry.path, root.ok()?)
            });
            if let Some(api) = api
                .as_ref()
                .filter(|api| scope.names_host() || is_host_of(request.url.host(), &api.host))
            {
                best = closer(best, api.find(&entry.path, request));
            }
        }
        best
    }

    fn remarks(&self) -> Vec<String> {
        self.remarks.clone()
    }
}

/// Also its regional and mutual TLS endpoints, and the host that older APIs share.
fn is_host_of(host: &str, own: &str) -> bool {
    let label = |host: &'_ str| host.split('.').next().unwrap_or_default().to_owned();
    let (first, service) = (label(host), label(own));
    let is_variant = first == service || first == "www" || first.ends_with(&format!("-{service}"));
    host == own || (host.ends_with(".googleapis.com") && is_variant)
}

impl Entry {
    /// Judged without reading the file, whose name is like `compute.v1.json`.
    fn may_describe(&self, request: &Request) -> bool {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        let (host, path) = (request.url.host(), request.url.path());
        let name = file.split('.').next().unwrap_or_default();
        match &self.base {
            _ if host.starts_with("www.") => path.split('/').take(4).any(|segment| segment == name),
            Some(base) => is_host_of(host, base.host()),
            None => is_host_of(host, &format!("{name}.googleapis.com")),
        }
    }
}

/// The patterns of a path's parameters, if a `{+name}` among them has any number of segments.
/// `flatPath` shows such a name with just one.
fn open_ended(method: &Value, path: &str) -> Option<Vec<Option<Pattern>>> {
    let pattern = |name: &str| method["parameters"][name]["pattern"].as_str();
    let is_open = |name: &str| {
        path.contains(&format!("{{+{name}}}"))
            && pattern(name).is_none_or(|text| text.contains(".*") || text.contains(".+"))
    };
    let patterns = route::parameters(path).map(|name| pattern(name).map(Pattern::new));
    route::parameters(path)
        .any(is_open)
        .then(|| patterns.collect())
}

impl Route {
    fn takes(&self, captures: &Captures) -> bool {
        let mut pairs = self.patterns.iter().zip(captures);
        pairs.all(|(pattern, text)| {
            pattern
                .as_ref()
                .is_none_or(|p| p.matches(text) != Ok(false))
        })
    }
}

impl Api {
    fn new(path: &Path, root: Value) -> Option<Self> {
        let host = Url::from(root["rootUrl"].as_str()?).host().to_owned();
        let version = root["version"].as_str().unwrap_or_default().to_owned();
        let base = root["servicePath"].as_str().unwrap_or_default();
        let mut router = Router::default();
        let mut resources = vec![(String::new(), &root)];
        while let Some((at, resource)) = resources.pop() {
            let under = |key: &'static str| {
                let entries = resource[key].as_object().into_iter().flatten();
                let parent = format!("{at}/{key}");
                entries.map(move |(name, value)| (pointer::child(&parent, name), value))
            };
            resources.extend(under("resources"));
            for (pointer, method) in under("methods") {
                let mut add = |template: &str, is_upload, patterns| {
                    let verb = method["httpMethod"].as_str().unwrap_or_default().to_owned();
                    router.insert(
                        template,
                        |_| false,
                        Route {
                            pointer: pointer.clone(),
                            verb,
                            is_upload,
                            patterns,
                            contract: OnceLock::new(),
                        },
                    );
                };
                // `path` hides whole resource names in `{+name}`, so many methods share one.
                let path = method["path"].as_str().unwrap_or_default();
                let flat = method["flatPath"].as_str().unwrap_or(path);
                add(&format!("{base}{flat}"), false, Vec::new());
                if let Some(patterns) = open_ended(method, path).filter(|_| flat != path) {
                    add(&format!("{base}{path}"), false, patterns);
                }
                let uploads = method["mediaUpload"]["protocols"]
                    .as_object()
                    .into_iter()
                    .flatten();
                uploads
                    .filter_map(|(_, upload)| upload["path"].as_str())
                    .for_each(|path| add(path, true, Vec::new()));
            }
        }
        let mut documents = Documents::default();
        documents.insert(path, root);
        Some(Self {
            documents,
            host,
            version,
            router,
        })
    }

    fn find<'r>(&self, path: &Path, request: &'r Request) -> Lookup<'r> {
        let verb = request
            .headers
            .get("x-http-method-override")
            .unwrap_or(&request.method);
        // Compute's preview document has the very paths of its v1.
        let is_asked_for = request
            .url
            .path()
            .split('/')
            .any(|part| part == self.version);
        let mut best = Err(CatalogMiss::Operation);
        self.router.matches(request.url.path(), &mut |found| {
            let route = found.route;
            if route.verb == verb
                && route.takes(&found.captures)
                && let Some(root) = self.documents.root(path)
            {
                let contract = route
                    .contract
                    .get_or_init(|| Arc::new(self.contract(root, route)))
                    .clone();
                let found = FoundOperation {
                    contract,
                    captures: found.captures,
                    closeness: found.literal + usize::from(is_asked_for),
                    guess: None,
                };
                best = closer(
                    std::mem::replace(&mut best, Err(CatalogMiss::Operation)),
                    Ok(found),
                );
            }
        });
        best
    }

    fn contract(&self, root: Site<'_>, route: &Route) -> Contract {
        let method = root.with(root.value.pointer(&route.pointer).unwrap_or(root.value));
        let id = method.text("id").unwrap_or_default();
        let mut compiler = Compiler::new(&self.documents);
        let mut contract = Contract {
            name: id.to_owned(),
            dialect: Dialect::Google,
            ..Contract::default()
        };
        let declared = method
            .entries("parameters")
            .chain(root.entries("parameters"));
        for (name, parameter) in
            declared.filter(|(_, parameter)| parameter.text("location") == Some("query"))
        {
            contract.parameters.push(Parameter {
                name: name.to_owned(),
                location: ParameterLocation::Query,
                required: parameter.is("required"),
                schema: Some(compiler.compile(parameter, Flavor::Google)),
                items: ListStyle::One,
            });
        }
        contract.opaque = route.is_upload || method.is("supportsMediaDownload");
        if let Some(request) = method.get("request").filter(|_| !route.is_upload) {
            // A schema's property lists the methods that need it; a parameter may stand in for it.
            let properties = self
                .documents
                .follow(request)
                .into_iter()
                .flat_map(|schema| schema.entries("properties"));
            let needed = properties.filter(|(name, property)| {
                let mut methods = property
                    .get("annotations")
                    .into_iter()
                    .flat_map(|notes| notes.texts("required"));
                route.verb != "PATCH"
                    && methods.any(|method| method == id)
                    && method.value["parameters"].get(name).is_none()
            });
            let node = Node {
                required: needed.map(|(name, _)| name.to_owned()).collect(),
                all_of: vec![compiler.compile(request, Flavor::Google)],
                ..Node::default()
            };
            contract
                .request
                .push(Content::any(compiler.schemas.add(node)));
        }
        if let Some(response) = method
            .get("response")
            .filter(|_| !method.is("supportsMediaDownload"))
        {
            let schema = compiler.compile(response, Flavor::Google);
            contract
                .responses
                .push((Statuses::Class(2), vec![Content::any(schema)]));
        }
        contract.schemas = compiler.schemas;
        contract
    }
}
