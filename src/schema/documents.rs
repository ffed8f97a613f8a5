//! Parsed files, and the `$ref`s between them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::body::pointer;

/// A longer chain of references to references is taken to be a loop.
const MAX_HOPS: usize = 32;

/// Files that may refer to each other, by path.
#[derive(Default)]
pub struct Documents(HashMap<PathBuf, Document>);

pub struct Document {
    path: PathBuf,
    pub root: Value,
    /// The pointer to each `$id` and `#anchor`.
    names: OnceLock<HashMap<String, String>>,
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
            names: OnceLock::new(),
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

    pub fn resolve<'d>(&'d self, from: &'d Document, reference: &str) -> Option<Site<'d>> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = match address {
            "" => Site {
                document: from,
                value: &from.root,
            },
            _ => (from.named(address))
                // Google's Discovery documents refer to a schema by its bare name.
                .or_else(|| from.at(&pointer::child("/schemas", address)))
                .or_else(|| self.root(&from.neighbour(reference)?))?,
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        match base.value.pointer(&fragment) {
            Some(value) => Some(base.with(value)),
            None => base.document.named(&format!("#{fragment}")),
        }
    }

    /// The references in a file that lead nowhere yet, each with the other file that it names.
    pub fn unresolved(&self, path: &Path) -> Vec<(String, Option<PathBuf>)> {
        let Some(document) = self.0.get(path) else {
            return Vec::new();
        };
        let references = document.references().into_iter();
        let unresolved = references.filter(|r| self.resolve(document, r).is_none());
        unresolved
            .map(|r| (r.to_owned(), document.neighbour(r)))
            .collect()
    }

    /// What a site stands for: itself, or the end of its `$ref`s.
    pub fn follow<'d>(&'d self, mut site: Site<'d>) -> Option<Site<'d>> {
        for _ in 0..MAX_HOPS {
            match site.reference() {
                Some(reference) => site = self.resolve(site.document, reference)?,
                None => return Some(site),
            }
        }
        None
    }
}

impl Document {
    /// Every `$ref` outside examples.
    fn references(&self) -> BTreeSet<&str> {
        let mut references = BTreeSet::new();
        let mut pending = vec![(&self.root, false)];
        while let Some((value, is_names)) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items.iter().map(|item| (item, false))),
                Value::Object(fields) => {
                    for (key, field) in fields {
                        match key.as_str() {
                            "$ref" if field.is_string() => references.extend(field.as_str()),
                            "example" | "examples" | "x-ms-examples" | "x-codeSamples"
                                if !is_names => {}
                            key => pending.push((field, !is_names && key == "properties")),
                        }
                    }
                }
                _ => {}
            }
        }
        references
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

    fn named(&self, name: &str) -> Option<Site<'_>> {
        // Indexing costs a walk of the file, which the usual relative file name does not need.
        if !name.starts_with('#') && !name.contains(':') && self.root.get("$id").is_none() {
            return None;
        }
        let names = self.names.get_or_init(|| {
            let mut names = HashMap::new();
            index_names(&self.root, "", &mut names);
            names
        });
        self.at(names.get(name)?)
    }
}

fn index_names(value: &Value, at: &str, names: &mut HashMap<String, String>) {
    let Some(fields) = value.as_object() else {
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            index_names(item, &format!("{at}/{index}"), names);
        }
        return;
    };
    for (key, field) in fields {
        match (key.as_str(), field) {
            ("$id", Value::String(id)) => drop(names.insert(id.clone(), at.to_owned())),
            ("$anchor" | "$dynamicAnchor", Value::String(anchor)) => {
                names.insert(format!("#{anchor}"), at.to_owned());
            }
            (_, Value::Object(_) | Value::Array(_)) => {
                index_names(field, &pointer::child(at, key), names);
            }
            _ => {}
        }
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

    /// Another value in the same file.
    pub fn with(self, value: &'d Value) -> Self {
        Self { value, ..self }
    }
}
