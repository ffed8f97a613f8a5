//! The schemas within a file that have a name of their own: an `$id` or an anchor.
//!
//! An `$id` starts what JSON Schema calls a resource. References inside it are relative to that
//! URI, and anchors belong to it. The file itself is the first resource.

use fluent_uri::{Iri, IriRef};
use foldhash::HashMap;
use serde_json::Value;

use crate::wire::body::pointer;

/// Stands for the address of a file that has no `$id`.
const FILE_URI: &str = "file:///schema";

/// Their values are data, in which `$ref` and `$id` mean nothing.
const DATA_KEYS: &str = "const default enum example examples x-codeSamples x-ms-examples";
/// Their keys are names of the author's choosing, and not keywords.
const NAME_KEYS: &str = "$defs definitions dependencies dependentSchemas headers parameters \
    patternProperties properties requestBodies responses schemas";

pub struct Resources {
    all: Vec<Resource>,
    by_uri: HashMap<String, usize>,
    /// By the address of each object that is outside the first resource.
    owners: HashMap<usize, usize>,
}

pub struct Resource {
    pub uri: String,
    pub pointer: String,
    /// The pointer to each anchor.
    pub anchors: HashMap<String, String>,
    pub dynamic_anchors: Vec<String>,
}

/// A key or an index on the way to a value.
pub enum DocumentStep<'v> {
    Key(&'v str),
    Index(usize),
}

impl Resources {
    /// `has_bare_ids` is for draft 4, which writes `id` for `$id`.
    pub fn of(root: &Value, has_bare_ids: bool) -> Self {
        let mut resources = Self {
            all: Vec::new(),
            by_uri: HashMap::default(),
            owners: HashMap::default(),
        };
        resources.add(FILE_URI.to_owned(), &[]);
        // The resources around the object, each with the length of its path.
        let mut open: Vec<(usize, usize)> = Vec::new();
        each_object(root, &mut |object, path| {
            open.retain(|(_, depth)| *depth < path.len());
            let mut owner = open.last().map_or(0, |(owner, _)| *owner);
            let is_bare_id = has_bare_ids && object.get("$ref").is_none();
            let id = object["$id"].as_str();
            let id = id.or(object["id"].as_str().filter(|_| is_bare_id));
            let (address, fragment) = split_fragment(id.unwrap_or_default());
            if !address.is_empty()
                && let Some(uri) = resources.all[owner].join(address)
            {
                if path.is_empty() {
                    resources.by_uri.insert(uri.clone(), 0);
                    resources.all[0].uri = uri;
                } else {
                    owner = resources.add(uri, path);
                    open.push((owner, path.len()));
                }
            }
            if owner != 0 {
                resources.owners.insert(&raw const *object as usize, owner);
            }
            resources.all[owner].add_anchors(object, fragment, path);
        });
        resources
    }

    fn add(&mut self, uri: String, path: &[DocumentStep]) -> usize {
        self.by_uri.insert(uri.clone(), self.all.len());
        self.all.push(Resource {
            uri,
            pointer: pointer_of(path),
            anchors: HashMap::default(),
            dynamic_anchors: Vec::new(),
        });
        self.all.len() - 1
    }

    pub fn file(&self) -> &Resource {
        &self.all[0]
    }

    pub fn around(&self, object: &Value) -> &Resource {
        let owner = self.owners.get(&(&raw const *object as usize));
        &self.all[owner.copied().unwrap_or(0)]
    }

    pub fn named(&self, uri: &str) -> Option<&Resource> {
        Some(&self.all[*self.by_uri.get(uri)?])
    }
}

impl Resource {
    /// The absolute form of an address that is written inside this resource.
    pub fn join(&self, address: &str) -> Option<String> {
        let base = Iri::parse(self.uri.as_str()).ok()?;
        let joined = IriRef::parse(address).ok()?.resolve_against(&base).ok()?;
        Some(joined.normalize().into_string())
    }

    /// Before 2019, an anchor was written as the fragment of an id.
    fn add_anchors(&mut self, object: &Value, id_fragment: &str, path: &[DocumentStep]) {
        let dynamic = object["$dynamicAnchor"].as_str();
        self.dynamic_anchors.extend(dynamic.map(str::to_owned));
        let names = [object["$anchor"].as_str(), dynamic, Some(id_fragment)];
        for name in names.into_iter().flatten().filter(|name| !name.is_empty()) {
            self.anchors.insert(name.to_owned(), pointer_of(path));
        }
    }
}

pub fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

/// Visits each object and array outside examples and other data, parents first.
pub fn each_object<'v>(root: &'v Value, visit: &mut dyn FnMut(&'v Value, &[DocumentStep<'v>])) {
    fn descend<'v>(
        value: &'v Value,
        holds_names: bool,
        path: &mut Vec<DocumentStep<'v>>,
        visit: &mut dyn FnMut(&'v Value, &[DocumentStep<'v>]),
    ) {
        if value.is_object() || value.is_array() {
            visit(value, path);
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            path.push(DocumentStep::Index(index));
            descend(item, false, path, visit);
            path.pop();
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            let is_among = |keys: &str| !holds_names && keys.split(' ').any(|known| known == key);
            if (field.is_object() || field.is_array()) && !is_among(DATA_KEYS) {
                path.push(DocumentStep::Key(key));
                descend(field, is_among(NAME_KEYS), path, visit);
                path.pop();
            }
        }
    }
    descend(root, false, &mut Vec::new(), visit);
}

fn pointer_of(path: &[DocumentStep]) -> String {
    path.iter().fold(String::new(), |parent, step| match step {
        DocumentStep::Key(key) => pointer::child(&parent, key),
        DocumentStep::Index(index) => format!("{parent}/{index}"),
    })
}
