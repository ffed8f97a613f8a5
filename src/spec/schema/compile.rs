//! JSON Schema as it is really written, into nodes.
//!
//! Documents mix dialects (`nullable` in OpenAPI 3.1, draft 4's `exclusiveMinimum` beside draft 7's),
//! so every spelling is understood wherever it appears.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value, json};

use super::constraints::canonical;
use super::documents::DYNAMIC_REFERENCES;
use super::dynamic::{DynamicScope, Scopes};
use super::node::{Discriminator, Union};
use super::{
    Condition, Constraints, Documents, Node, NodeId, Others, Pattern, Schemas, Site, Types,
    keywords,
};

const CONSTRAINTS: [&str; 15] = [
    "enum",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "format",
];

/// What changes the meaning of a schema's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavor {
    /// A schema within an API's description.
    Plain,
    /// A JSON Schema on its own, where every word is meant as the standard has it.
    Standard,
    /// Names and nesting follow the `xml` hints.
    Xml,
    Google,
}

/// Compiles schemas with all that they refer to. A reference that leads nowhere allows anything.
pub struct Compiler<'d> {
    documents: &'d Documents,
    pub schemas: Schemas,
    flavor: Flavor,
    scopes: Scopes<'d>,
    /// Of the schema that is being compiled.
    scope: DynamicScope,
    known: HashMap<(*const Value, Flavor, DynamicScope), NodeId>,
    /// A queue in place of recursion, since chains of references have no bound.
    pending: VecDeque<(NodeId, Site<'d>, DynamicScope)>,
}

impl<'d> Compiler<'d> {
    pub fn new(documents: &'d Documents) -> Self {
        Self {
            documents,
            schemas: Schemas::default(),
            scopes: Scopes::new(),
            scope: DynamicScope::EMPTY,
            flavor: Flavor::Plain,
            known: HashMap::new(),
            pending: VecDeque::new(),
        }
    }

    pub fn compile(&mut self, site: Site<'d>, flavor: Flavor) -> NodeId {
        (self.flavor, self.scope) = (flavor, DynamicScope::EMPTY);
        let root = self.id(site);
        while let Some((id, site, scope)) = self.pending.pop_front() {
            self.scope = scope;
            let node = self.node(site);
            self.schemas.replace(id, node);
        }
        root
    }

    /// A node for something that is not checked, for this reason.
    pub fn unchecked(&mut self, reason: &str) -> NodeId {
        self.stand_in(Condition::Unchecked(reason.to_owned()))
    }

    fn id(&mut self, site: Site<'d>) -> NodeId {
        let is_alias =
            |fields: &Map<_, _>| fields.keys().all(|k| k == "$ref" || k == "description");
        let outer = self.scopes.enter(self.scope, site);
        let target = self.target(site);
        let site = match target.filter(|_| site.value.as_object().is_some_and(is_alias)) {
            Some(target) if !is_quantity(site) => target,
            _ => site,
        };
        let scope = self.scopes.enter(outer, site);
        let known = self.known.entry((site.value, self.flavor, scope));
        *known.or_insert_with(|| {
            let id = self.schemas.add(Node::default());
            self.pending.push_back((id, site, scope));
            id
        })
    }

    fn target(&self, site: Site<'d>) -> Option<Site<'d>> {
        self.documents.resolve(site, site.reference()?)
    }

    fn child(&mut self, site: Site<'d>, key: &str) -> Option<NodeId> {
        let is_schema = |child: &Site| child.value.is_object() || child.value.is_boolean();
        site.get(key).filter(is_schema).map(|child| self.id(child))
    }

    fn children(&mut self, site: Site<'d>, key: &str) -> Vec<NodeId> {
        site.list(key).map(|child| self.id(child)).collect()
    }

    fn node(&mut self, site: Site<'d>) -> Node {
        if is_quantity(site) {
            return Node::of(Types::STRING | Types::NUMBER);
        }
        if self.flavor == Flavor::Standard && ignores_siblings(site) {
            return self.lone_reference(site);
        }
        let types = self.types(site);
        let mutability = || site.texts("x-ms-mutability");
        let is_mutable_only_by =
            |ways: &[&str]| mutability().count() > 0 && mutability().all(|way| ways.contains(&way));
        let mut node = Node {
            types,
            nullable: site.is("nullable") || site.is("x-nullable"),
            read_only: site.is("readOnly") || is_mutable_only_by(&["read"]),
            write_only: site.is("writeOnly")
                || site.is("x-ms-secret")
                || is_mutable_only_by(&["create", "update"]),
            constraints: Constraints::new(self.constraints(site)),
            all_of: self.children(site, "allOf"),
            conditions: self.conditions(site),
            discriminator: self.discriminator(site),
            ..Node::default()
        };
        node.all_of.extend(self.references(site));
        for (key, is_exclusive) in [("oneOf", true), ("anyOf", false)] {
            let branches = self.children(site, key);
            if !branches.is_empty() {
                node.unions.push(Union {
                    branches,
                    is_exclusive,
                });
            }
        }
        self.add_fields(&mut node, site);
        self.add_items(&mut node, site);
        node
    }

    fn lone_reference(&mut self, site: Site<'d>) -> Node {
        let siblings = site.value.as_object().into_iter().flat_map(Map::keys);
        let ignored = siblings.filter(|key| keywords::asserts(key)).map(|key| {
            Condition::Unchecked(format!(
                "`{key}` beside `$ref` counts only if `$schema` names 2019-09 or later"
            ))
        });
        Node {
            all_of: self.references(site),
            conditions: ignored.collect(),
            ..Node::default()
        }
    }

    fn references(&mut self, site: Site<'d>) -> Vec<NodeId> {
        let mut ids = Vec::new();
        for key in ["$ref"].into_iter().chain(DYNAMIC_REFERENCES) {
            let Some(reference) = site.text(key) else {
                continue;
            };
            ids.push(match self.documents.resolve(site, reference) {
                None => self.stand_in(Condition::Unresolved),
                Some(target) if key == "$ref" => self.id(target),
                Some(plain) => match self.scopes.target(self.scope, reference, plain) {
                    Some(target) => self.id(target),
                    None => self.unchecked(&format!("`{key}` is reached in too many ways")),
                },
            });
        }
        ids
    }

    /// For a schema that cannot be had. Whatever it would have listed must not look unknown.
    fn stand_in(&mut self, why: Condition) -> NodeId {
        let anything = self.schemas.add(Node::default());
        self.schemas.add(Node {
            others: Others::Allowed,
            items: Some(anything),
            conditions: vec![why],
            ..Node::default()
        })
    }

    fn types(&self, site: Site<'d>) -> Types {
        let names = site.texts("type").chain(site.text("type"));
        let declared: Option<Vec<_>> = names.map(Types::named).collect();
        let declared = declared
            .into_iter()
            .flatten()
            .fold(Types::ANY, |a, b| a | b);
        match site
            .text("format")
            .filter(|_| self.flavor != Flavor::Standard)
        {
            _ if site.is("x-kubernetes-int-or-string") => Types::STRING | Types::INTEGER,
            // Vault takes a duration as text or as seconds, whichever its document says.
            Some("int-or-string" | "duration") if declared != Types::ANY => {
                declared | Types::STRING | Types::INTEGER
            }
            Some("int64" | "uint64") if self.flavor == Flavor::Google => declared | Types::INTEGER,
            Some("binary") => Types::ANY,
            _ => declared,
        }
    }

    fn constraints(&self, site: Site<'d>) -> Map<String, Value> {
        let present = CONSTRAINTS.map(|key| Some((key.to_owned(), site.value.get(key)?.clone())));
        let mut keywords: Map<_, _> = present.into_iter().flatten().collect();
        for (exclusive, bound) in [
            ("exclusiveMinimum", "minimum"),
            ("exclusiveMaximum", "maximum"),
        ] {
            if site.value[exclusive].is_boolean() {
                keywords.remove(exclusive);
                if site.is(exclusive)
                    && let Some(limit) = keywords.remove(bound)
                {
                    keywords.insert(exclusive.to_owned(), limit);
                }
            }
        }
        let is_open = site.value["x-ms-enum"]["modelAsString"] == true;
        let is_empty = site.value["enum"].as_array().is_some_and(Vec::is_empty);
        if is_open || (is_empty && self.flavor != Flavor::Standard) {
            keywords.remove("enum");
        }
        if let Some(only) = site.value.get("const").map(canonical) {
            let listed = keywords.get("enum").and_then(Value::as_array);
            let is_listed = listed.is_none_or(|listed| listed.iter().any(|v| canonical(v) == only));
            keywords.insert(
                "enum".to_owned(),
                json!(Vec::from_iter(is_listed.then_some(only))),
            );
        }
        if site
            .text("format")
            .and_then(super::formats::named)
            .is_none()
        {
            keywords.remove("format");
        }
        if self.flavor == Flavor::Google {
            if matches!(site.text("format"), Some("int64" | "uint64")) {
                keywords.insert("pattern".to_owned(), "^-?[0-9]+$".into());
            }
            // Discovery writes bounds as strings.
            for bound in ["minimum", "maximum"] {
                let limit = site.text(bound).and_then(|text| Types::NUMBER.read(text));
                keywords.extend(limit.map(|limit| (bound.to_owned(), limit)));
            }
        }
        keywords
    }

    fn add_fields(&mut self, node: &mut Node, site: Site<'d>) {
        node.required = site.texts("required").map(str::to_owned).collect();
        for (name, property) in site.entries("properties") {
            let (wire_name, id) = match self.flavor {
                Flavor::Xml => self.xml_property(name, property),
                _ => (name.to_owned(), self.id(property)),
            };
            if wire_name != name {
                let required = node.required.iter_mut().filter(|r| *r == name);
                required.for_each(|required| required.clone_from(&wire_name));
            }
            node.properties.insert(wire_name, id);
        }
        node.others = self.others(site, "additionalProperties");
        node.unevaluated_fields = self.others(site, "unevaluatedProperties");
        if node.others == Others::Unlisted && site.is("x-kubernetes-preserve-unknown-fields") {
            node.others = Others::Allowed;
        }
        for (pattern, property) in site.entries("patternProperties") {
            let id = self.id(property);
            node.pattern_properties.push((Pattern::new(pattern), id));
        }
    }

    fn others(&mut self, site: Site<'d>, key: &str) -> Others {
        match site.value.get(key) {
            None => Others::Unlisted,
            Some(Value::Bool(false)) => Others::Forbidden,
            Some(schema @ Value::Object(keywords)) if !keywords.is_empty() => {
                Others::Like(self.id(site.with(schema)))
            }
            Some(_) => Others::Allowed,
        }
    }

    fn xml_property(&mut self, name: &'d str, property: Site<'d>) -> (String, NodeId) {
        let documents = self.documents;
        let hints = |site: Site<'d>| site.get("xml").or(documents.follow(site)?.get("xml"));
        let hinted = |site| hints(site)?.text("name");
        let is = |key| hints(property).is_some_and(|hints| hints.is(key));
        let (id, own_name) = (self.id(property), hinted(property).unwrap_or(name));
        let items = documents.follow(property).and_then(|p| p.get("items"));
        let item_name = items.and_then(hinted).unwrap_or(own_name);
        let node_type = hints(property).and_then(|hints| hints.text("nodeType"));
        if is("attribute") || node_type == Some("attribute") {
            (format!("@{own_name}"), id)
        } else if is("wrapped") || (items.is_some() && node_type == Some("element")) {
            let wrapper = Node::object([(item_name, id)]);
            (own_name.to_owned(), self.schemas.add(wrapper))
        } else {
            (item_name.to_owned(), id)
        }
    }

    fn add_items(&mut self, node: &mut Node, site: Site<'d>) {
        let (positional, rest) = match site.value["items"] {
            Value::Array(_) => ("items", "additionalItems"),
            _ => ("prefixItems", "items"),
        };
        node.prefix_items = self.children(site, positional);
        node.items = self.child(site, rest);
        node.unevaluated_items = self.child(site, "unevaluatedItems");
    }

    fn conditions(&mut self, site: Site<'d>) -> Vec<Condition> {
        let unchecked = keywords::unchecked(site, self.flavor);
        let mut conditions: Vec<_> = unchecked.map(Condition::Unchecked).collect();
        conditions.extend((*site.value == false).then_some(Condition::Never));
        conditions.extend(self.child(site, "not").map(Condition::Not));
        conditions.extend(self.child(site, "propertyNames").map(Condition::Names));
        if let Some(test) = self.child(site, "if") {
            let (then, otherwise) = (self.child(site, "then"), self.child(site, "else"));
            conditions.push(Condition::If(test, then, otherwise));
        }
        if let Some(item) = self.child(site, "contains") {
            let least = keywords::count(&site.value["minContains"]).unwrap_or(1);
            let most = keywords::count(&site.value["maxContains"]).unwrap_or(u64::MAX);
            conditions.push(Condition::Contains(item, least..=most));
        }
        for key in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, dependency) in site.entries(key) {
                let then = match serde::Deserialize::deserialize(dependency.value) {
                    Ok(required) => self.schemas.add(Node {
                        required,
                        ..Node::default()
                    }),
                    Err(_) => self.id(dependency),
                };
                conditions.push(Condition::Present(name.to_owned(), then));
            }
        }
        conditions
    }

    fn discriminator(&mut self, site: Site<'d>) -> Option<Box<Discriminator>> {
        let declared = site.get("discriminator")?;
        let property = declared.value.as_str().or(declared.text("propertyName"))?;
        let documents = self.documents;
        let mapped = declared.entries("mapping").filter_map(|(tag, target)| {
            let target = target.value.as_str()?;
            let by_name = || definitions(site).find(|(name, _)| *name == target);
            let by_reference = documents.resolve(site, target);
            Some((tag, by_reference.or_else(|| Some(by_name()?.1))?))
        });
        let branches = site.list("oneOf").chain(site.list("anyOf"));
        let mut named: Vec<_> = branches
            .filter_map(|branch| Some((branch.reference()?.rsplit('/').next()?, branch)))
            .collect();
        if named.is_empty() {
            named = self.subtypes(site);
        }
        let mapping = mapped.chain(named);
        Some(Box::new(Discriminator {
            property: property.to_owned(),
            mapping: mapping
                .map(|(tag, s)| (tag.to_owned(), self.id(s)))
                .collect(),
        }))
    }

    /// The definitions that extend `base` with `allOf`, however indirectly, by their tags.
    fn subtypes(&self, base: Site<'d>) -> Vec<(&'d str, Site<'d>)> {
        let mut children: HashMap<*const Value, Vec<_>> = HashMap::new();
        for (name, definition) in definitions(base) {
            let tag = definition.text("x-ms-discriminator-value").unwrap_or(name);
            for parent in definition.list("allOf").filter_map(|p| self.target(p)) {
                children
                    .entry(parent.value)
                    .or_default()
                    .push((tag, definition));
            }
        }
        let (mut found, mut parents) = (Vec::new(), vec![base]);
        while let Some(parent) = parents.pop() {
            for child in children
                .remove(&(&raw const *parent.value))
                .unwrap_or_default()
            {
                parents.push(child.1);
                found.push(child);
            }
        }
        found
    }
}

/// Up to draft 7, nothing beside a `$ref` counts. A file that names no draft is taken for an old
/// one if the reference leads into `definitions`, which later drafts call `$defs`.
fn ignores_siblings(site: Site<'_>) -> bool {
    site.reference().is_some_and(|reference| {
        let is_unnamed = site.document.root.get("$schema").is_none();
        site.document.numbered_draft().is_some()
            || (is_unnamed && reference.starts_with("#/definitions/"))
    })
}

/// The named schemas in the same file.
fn definitions(site: Site<'_>) -> impl Iterator<Item = (&str, Site<'_>)> {
    let root = site.with(&site.document.root);
    let components = root.get("components").into_iter();
    let components = components.flat_map(|components| components.entries("schemas"));
    root.entries("definitions").chain(components)
}

/// Kubernetes declares a quantity a string, and takes a number as well.
fn is_quantity(site: Site<'_>) -> bool {
    site.reference()
        .is_some_and(|name| name.ends_with("apimachinery.pkg.api.resource.Quantity"))
}
