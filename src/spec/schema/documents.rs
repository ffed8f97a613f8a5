//! Parsed files, and the `$ref`s between them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::resources::{Resource, Resources, each_object, split_fragment};
use crate::wire::body::pointer;

/// A longer chain of references to references is taken to be a loop.
const MAX_HOPS: usize = 32;

pub(super) const DYNAMIC_REFERENCES: [&str; 2] = ["$dynamicRef", "$recursiveRef"];

/// Files that may refer to each other, by path.
#[derive(Default)]
pub struct Documents(HashMap<PathBuf, Document>);

pub struct Document {
    path: PathBuf,
    pub root: Value,
    resources: OnceLock<Resources>,
}

/// A value, and the file that its references start from.
#[derive(Clone, Copy)]
pub struct Site<'d> {
    pub document: &'d Document,
    pub value: &'d Value,
}

impl Documents {
    pub fn insert(&mut self, path: &Path, root: Value) {
        let document = Document {
            path: path.to_owned(),
            root,
            resources: OnceLock::new(),
        };
        self.0.insert(path.to_owned(), document);
    }

    pub fn root(&self, path: &Path) -> Option<Site<'_>> {
        let document = self.0.get(path)?;
        Some(Site {
            document,
            value: &document.root,
        })
    }

    /// Where a reference leads that is written in the object at `from`.
    pub fn resolve<'d>(&'d self, from: Site<'d>, reference: &str) -> Option<Site<'d>> {
        let (address, fragment) = split_fragment(reference);
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let (document, own) = (from.document, from.resource());
        if address.is_empty() {
            // OpenAPI documents give a schema an `$id`, and go on referring to their components.
            let in_file = || document.within(document.resources().file(), &fragment);
            return document.within(own, &fragment).or_else(in_file);
        }
        // Google's Discovery documents refer to a schema by its bare name.
        if let Some(named) = document.at(&pointer::child("/schemas", address)) {
            return Some(named);
        }
        let uri = own.join(address).unwrap_or_default();
        let by_id = |document: &'d Document| Some((document, document.resources().named(&uri)?));
        let by_path = || {
            let neighbour = self.0.get(&document.neighbour(reference)?)?;
            Some((neighbour, neighbour.resources().file()))
        };
        let (document, resource) = by_id(document).or_else(by_path).or_else(|| {
            let others = self.0.values().filter(|_| address.contains(':'));
            others
                .filter_map(by_id)
                .min_by_key(|(other, _)| &other.path)
        })?;
        document.within(resource, &fragment)
    }

    /// The references in a file that lead nowhere yet, each with the other file that it names.
    pub fn unresolved(&self, path: &Path) -> BTreeMap<String, Option<PathBuf>> {
        let mut unresolved = BTreeMap::new();
        let Some(root) = self.root(path) else {
            return unresolved;
        };
        each_object(root.value, &mut |object, _| {
            let site = root.with(object);
            let keys = ["$ref"].into_iter().chain(DYNAMIC_REFERENCES);
            for reference in keys.filter_map(|key| site.text(key)) {
                if self.resolve(site, reference).is_none() {
                    unresolved.insert(reference.to_owned(), root.document.neighbour(reference));
                }
            }
        });
        unresolved
    }

    /// What a site stands for: itself, or the end of its `$ref`s.
    pub fn follow<'d>(&'d self, mut site: Site<'d>) -> Option<Site<'d>> {
        for _ in 0..MAX_HOPS {
            match site.reference() {
                Some(reference) => site = self.resolve(site, reference)?,
                None => return Some(site),
            }
        }
        None
    }
}

impl Document {
    /// The draft that `$schema` names, if it is one of the numbered ones, which end with 7.
    pub(super) fn numbered_draft(&self) -> Option<u32> {
        let (_, rest) = self.root["$schema"].as_str()?.split_once("/draft-0")?;
        rest.chars().next()?.to_digit(10)
    }

    fn resources(&self) -> &Resources {
        self.resources.get_or_init(|| {
            let signs = ["$schema", "openapi", "swagger", "rootUrl"];
            let is_unmarked = signs.iter().all(|key| self.root.get(key).is_none());
            let has_bare_ids = self
                .numbered_draft()
                .map_or(is_unmarked, |draft| draft <= 4);
            Resources::of(&self.root, has_bare_ids)
        })
    }

    /// What a pointer or an anchor names in one of this file's resources.
    fn within(&self, resource: &Resource, fragment: &str) -> Option<Site<'_>> {
        if let Some(anchored) = resource.anchors.get(fragment) {
            return self.at(anchored);
        }
        let base = self.at(&resource.pointer)?;
        Some(base.with(base.value.pointer(fragment)?))
    }

    /// The other file that a reference leads to. A URL is never fetched.
    fn neighbour(&self, reference: &str) -> Option<PathBuf> {
        let address = reference.split('#').next()?;
        if address.is_empty() || address.contains("://") {
            return None;
        }
        let address = percent_decode_str(address).decode_utf8_lossy();
        let mut path = self.path.parent()?.to_owned();
        for component in Path::new(&*address).components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
                other => path.push(other),
            }
        }
        Some(path)
    }

    fn at(&self, pointer: &str) -> Option<Site<'_>> {
        Some(Site {
            document: self,
            value: self.root.pointer(pointer)?,
        })
    }
}

impl<'d> Site<'d> {
    pub fn get(self, key: &str) -> Option<Self> {
        Some(self.with(self.value.get(key)?))
    }

    pub fn text(self, key: &str) -> Option<&'d str> {
        self.value.get(key)?.as_str()
    }

    pub fn is(self, key: &str) -> bool {
        self.value[key] == true
    }

    pub fn reference(self) -> Option<&'d str> {
        self.text("$ref")
    }

    /// The elements of the array under `key`.
    pub fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'d> {
        let items = self.value[key].as_array().into_iter().flatten();
        items.map(move |item| self.with(item))
    }

    /// The strings in the array under `key`.
    pub fn texts(self, key: &str) -> impl Iterator<Item = &'d str> + use<'d> {
        self.list(key).filter_map(|item| item.value.as_str())
    }

    /// The fields of the object under `key`.
    pub fn entries(self, key: &str) -> impl Iterator<Item = (&'d str, Self)> + use<'d> {
        let fields = self.value[key].as_object().into_iter().flatten();
        fields.map(move |(name, field)| (name.as_str(), self.with(field)))
    }

    fn resource(self) -> &'d Resource {
        self.document.resources().around(self.value)
    }

    /// The dynamic anchors of the resource that this is in.
    pub(super) fn dynamic_anchors(self) -> impl Iterator<Item = (&'d str, Self)> {
        let resource = self.resource();
        let names = resource.dynamic_anchors.iter();
        names.filter_map(move |name| Some((&**name, self.document.within(resource, name)?)))
    }

    /// Another value in the same file.
    pub fn with(self, value: &'d Value) -> Self {
        Self { value, ..self }
    }
}
