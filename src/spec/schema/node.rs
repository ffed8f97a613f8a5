use std::ops::Index;

use indexmap::IndexMap;

use super::{Constraints, Pattern, Types};

/// Nodes that refer to each other by index, so that cycles need no special care.
#[derive(Default)]
pub struct Schemas(Vec<Node>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(usize);

impl Schemas {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.0.push(node);
        NodeId(self.0.len() - 1)
    }

    /// Fills a place that was added empty so that others could refer to it.
    pub fn replace(&mut self, id: NodeId, node: Node) {
        self.0[id.0] = node;
    }

    /// Whether `test` holds for the node or one that it includes with `allOf`.
    pub fn any_part(&self, id: NodeId, test: impl Fn(&Node) -> bool) -> bool {
        let node = &self[id];
        if node.all_of.is_empty() {
            return test(node);
        }
        let parts = self.reach(&[id], |node| node.all_of.clone());
        parts.into_iter().any(test)
    }

    /// The fields that a request may set in the object, by the node and those that it includes.
    pub fn writable_fields(&self, id: NodeId) -> impl Iterator<Item = (&str, NodeId)> {
        let parts = self.reach(&[id], |node| node.all_of.clone());
        let fields = parts.into_iter().flat_map(|node| &node.properties);
        fields
            .filter(|(_, id)| !self.any_part(**id, |node| node.read_only))
            .map(|(name, id)| (name.as_str(), *id))
    }

    /// What describes the items of the list.
    pub fn items(&self, id: NodeId) -> Option<NodeId> {
        self.reach(&[id], |node| node.all_of.clone())
            .into_iter()
            .find_map(|node| node.items)
    }

    /// Why each keyword that checks nothing does not. This compiles every pattern.
    pub fn unchecked(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|node| {
            let stated = node.conditions.iter().filter_map(|c| match c {
                Condition::Unchecked(reason) => Some(reason.clone()),
                _ => None,
            });
            let patterns = node.pattern_properties.iter().map(|(pattern, _)| pattern);
            let patterns = patterns.chain(node.constraints.as_ref().and_then(|c| c.pattern()));
            stated.chain(patterns.filter_map(|pattern| pattern.matches("").err()))
        })
    }

    /// The nodes at `start` and all that `next` leads to from them, each once.
    pub(super) fn reach(&self, start: &[NodeId], next: fn(&Node) -> Vec<NodeId>) -> Vec<&Node> {
        let mut seen: indexmap::IndexSet<NodeId> = start.iter().copied().collect();
        let mut nodes = Vec::new();
        while let Some(&id) = seen.get_index(nodes.len()) {
            nodes.push(&self[id]);
            seen.extend(next(&self[id]));
        }
        nodes
    }
}

impl Index<NodeId> for Schemas {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.0]
    }
}

/// One schema, in no particular dialect. The default allows anything.
#[derive(Default)]
pub struct Node {
    pub types: Types,
    pub nullable: bool,
    pub read_only: bool,
    pub write_only: bool,
    pub constraints: Option<Box<Constraints>>,

    pub properties: IndexMap<String, NodeId, foldhash::fast::RandomState>,
    pub pattern_properties: Vec<(Pattern, NodeId)>,
    pub others: Others,
    pub unevaluated_fields: Others,
    pub required: Vec<String>,

    pub prefix_items: Vec<NodeId>,
    pub items: Option<NodeId>,
    pub unevaluated_items: Option<NodeId>,

    pub all_of: Vec<NodeId>,
    pub unions: Vec<Union>,
    pub discriminator: Option<Box<Discriminator>>,
    pub conditions: Vec<Condition>,
}

impl Node {
    pub fn of(types: Types) -> Self {
        Self {
            types,
            ..Self::default()
        }
    }

    pub fn array(items: NodeId) -> Self {
        Self {
            items: Some(items),
            ..Self::of(Types::ARRAY)
        }
    }

    pub fn object<'a>(properties: impl IntoIterator<Item = (&'a str, NodeId)>) -> Self {
        let properties = properties.into_iter();
        Self {
            properties: properties.map(|(name, id)| (name.to_owned(), id)).collect(),
            ..Self::of(Types::OBJECT)
        }
    }

    /// Whether checking a string against this node is sure to find nothing.
    pub fn takes_any_text(&self) -> bool {
        (self.types == Types::ANY || self.types == Types::STRING)
            && self.constraints.is_none()
            && self.stands_alone()
    }

    /// Whether it brings in no other node to describe the same value.
    fn stands_alone(&self) -> bool {
        self.all_of.is_empty()
            && self.unions.is_empty()
            && self.discriminator.is_none()
            && self.conditions.is_empty()
    }

    /// Whether `properties` or `patternProperties` may describe the field.
    pub(super) fn lists(&self, name: &str) -> bool {
        let mut patterns = self.pattern_properties.iter();
        self.properties.contains_key(name) || patterns.any(|(p, _)| p.matches(name) != Ok(false))
    }

    /// Whether a condition depends on the field being there.
    pub(super) fn depends_on(&self, name: &str) -> bool {
        let mut conditions = self.conditions.iter();
        conditions.any(|condition| matches!(condition, Condition::Present(own, _) if own == name))
    }

    /// Every node that may describe the same value as this one.
    pub(super) fn relatives(&self) -> Vec<NodeId> {
        let mut ids = self.all_of.clone();
        ids.extend(self.unions.iter().flat_map(|union| &union.branches));
        for condition in &self.conditions {
            match condition {
                Condition::If(test, then, otherwise) => {
                    ids.extend(then.iter().chain(otherwise).chain([test]))
                }
                Condition::Present(_, then) => ids.push(*then),
                _ => {}
            }
        }
        ids
    }
}

/// An `anyOf` or a `oneOf`. Real `oneOf`s overlap, so outside a test one fit is enough for both.
pub struct Union {
    pub branches: Vec<NodeId>,
    pub is_exclusive: bool,
}

/// What a schema says of the fields that it does not list.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Others {
    #[default]
    Unlisted,
    Allowed,
    Forbidden,
    Like(NodeId),
}

/// A field whose value names the schema of the whole object.
pub struct Discriminator {
    pub property: String,
    pub mapping: Vec<(String, NodeId)>,
}

pub enum Condition {
    /// The schema `false`.
    Never,
    /// A reference that leads nowhere.
    Unresolved,
    /// A keyword that checks nothing, and why.
    Unchecked(String),
    Not(NodeId),
    /// `if`, `then` and `else`.
    If(NodeId, Option<NodeId>, Option<NodeId>),
    /// The node applies when the object has this field.
    Present(String, NodeId),
    /// Between so many items fit the node.
    Contains(NodeId, std::ops::RangeInclusive<u64>),
    Names(NodeId),
}
