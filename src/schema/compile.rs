//! JSON Schema as it is really written, into nodes.
//!
//! Documents mix dialects (`nullable` in OpenAPI 3.1, draft 4's `exclusiveMinimum` beside draft 7's),
//! so every spelling is understood wherever it appears.

use std::collections::HashMap;

use regex::RegexBuilder;
use serde_json::{Map, Value, json};

use super::constraints::PATTERN_SIZE_LIMIT;
use super::node::Discriminator;
use super::{Condition, Constraints, Documents, Node, NodeId, Others, Schemas, Site, Types};

const CONSTRAINTS: [&str; 14] = [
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
];

/// The formats that mean the same to every API.
const FORMATS: [&str; 7] = ["date-time", "date", "uuid", "ipv4", "ipv6", "email", "uri"];

/// What changes the meaning of a schema's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavor {
    Plain,
    /// Names and nesting follow the `xml` hints.
    Xml,
    Google,
}

/// Compiles schemas with all that they refer to. A reference that leads nowhere allows anything.
pub struct Compiler<'d> {
    documents: &'d Documents,
    pub schemas: Schemas,
    /// Keywords that say nothing, because of how they are written.
    pub slips: Vec<String>,
    flavor: Flavor,
    known: HashMap<(*const Value, Flavor), NodeId>,
    /// A queue in place of recursion, since chains of references have no bound.
    pending: Vec<(NodeId, Site<'d>)>,
}

impl<'d> Compiler<'d> {
    pub fn new(documents: &'d Documents) -> Self {
        Self {
            documents,
            schemas: Schemas::default(),
            slips: Vec::new(),
            flavor: Flavor::Plain,
            known: HashMap::new(),
            pending: Vec::new(),
        }
    }

    pub fn compile(&mut self, site: Site<'d>, flavor: Flavor) -> NodeId {
        self.flavor = flavor;
        let root = self.id(site);
        while let Some((id, site)) = self.pending.pop() {
            let node = self.node(site);
            self.schemas.replace(id, node);
        }
        root
    }

    fn id(&mut self, site: Site<'d>) -> NodeId {
        let is_alias =
            |fields: &Map<_, _>| fields.keys().all(|k| k == "$ref" || k == "description");
        let target = self.target(site);
        let site = match target.filter(|_| site.value.as_object().is_some_and(is_alias)) {
            Some(target) if !is_quantity(site) => target,
            _ => site,
        };
        let known = self.known.entry((site.value, self.flavor));
        *known.or_insert_with(|| {
            let id = self.schemas.add(Node::default());
            self.pending.push((id, site));
            id
        })
    }

    fn target(&self, site: Site<'d>) -> Option<Site<'d>> {
        self.documents.resolve(site.document, site.reference()?)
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
        self.slips.extend(slip(site));
        let types = self.types(site);
        let mutability = || site.texts("x-ms-mutability");
        let is_mutable_only_by =
            |ways: &[&str]| mutability().count() > 0 && mutability().all(|way| ways.contains(&way));
        let mut node = Node {
            types,
            nullable: types.has(Types::NULL) || site.is("nullable") || site.is("x-nullable"),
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
        match self.target(site) {
            Some(target) => node.all_of.push(self.id(target)),
            // Whatever it would have listed must not look unknown.
            None if site.reference().is_some() => node.others = Others::Allowed,
            None => {}
        }
        let unions = ["oneOf", "anyOf"].map(|key| self.children(site, key));
        node.unions = unions.into_iter().filter(|u| !u.is_empty()).collect();
        self.add_fields(&mut node, site);
        self.add_items(&mut node, site);
        node
    }

    fn types(&self, site: Site<'d>) -> Types {
        let names = site.texts("type").chain(site.text("type"));
        let declared: Option<Vec<_>> = names.map(Types::named).collect();
        let declared = declared
            .into_iter()
            .flatten()
            .fold(Types::ANY, |a, b| a | b);
        match site.text("format") {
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
        if let Some(only) = site.value.get("const") {
            keywords.insert("enum".to_owned(), json!([only]));
        }
        let azure_enum = site.get("x-ms-enum");
        if azure_enum.is_some_and(|e| e.value["modelAsString"] != false)
            || site.value["enum"].as_array().is_some_and(Vec::is_empty)
        {
            keywords.remove("enum");
        }
        match site.text("format") {
            Some("int64" | "uint64") if self.flavor == Flavor::Google => {
                keywords.insert("pattern".to_owned(), "^-?[0-9]+$".into());
            }
            Some(format) if FORMATS.contains(&format) => {
                keywords.insert("format".to_owned(), format.into());
            }
            _ => {}
        }
        if self.flavor == Flavor::Google {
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
        let others = ["additionalProperties", "unevaluatedProperties"];
        match others.into_iter().find_map(|key| site.get(key)) {
            Some(others) if *others.value == false => node.others = Others::Forbidden,
            Some(others) if others.value.as_object().is_some_and(|o| !o.is_empty()) => {
                node.others = Others::Like(self.id(others));
            }
            Some(_) => node.others = Others::Allowed,
            None if site.is("x-kubernetes-preserve-unknown-fields") => {
                node.others = Others::Allowed
            }
            None => {}
        }
        for (pattern, property) in site.entries("patternProperties") {
            let mut builder = RegexBuilder::new(pattern);
            match builder.size_limit(PATTERN_SIZE_LIMIT).build() {
                Ok(regex) => node.pattern_properties.push((regex, self.id(property))),
                // Any field might have matched it.
                Err(_) => node.others = Others::Allowed,
            }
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
        if is("attribute") {
            (format!("@{own_name}"), id)
        } else if is("wrapped") {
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
    }

    fn conditions(&mut self, site: Site<'d>) -> Vec<Condition> {
        let mut conditions = Vec::new();
        conditions.extend((*site.value == false).then_some(Condition::Never));
        conditions.extend(self.child(site, "not").map(Condition::Not));
        conditions.extend(self.child(site, "propertyNames").map(Condition::Names));
        if let Some(test) = self.child(site, "if") {
            let (then, otherwise) = (self.child(site, "then"), self.child(site, "else"));
            conditions.push(Condition::If(test, then, otherwise));
        }
        if let Some(item) = self.child(site, "contains") {
            let least = site.value["minContains"].as_u64().unwrap_or(1);
            let most = site.value["maxContains"].as_u64().unwrap_or(u64::MAX);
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
            let by_reference = documents.resolve(site.document, target);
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

fn slip(site: Site<'_>) -> Option<String> {
    let unknown = site
        .text("type")
        .filter(|name| Types::named(name).is_none() && *name != "any");
    let unlisted = site.text("required");
    (unknown.map(|name| format!("`{name}` is no JSON type")))
        .or(unlisted.map(|name| format!("`required` takes a list, as in [\"{name}\"]")))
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
