//! A model's shapes as schemas of the tree that each protocol's body decodes to.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::spec::schema::{Constraints, Node, NodeId, Others, Schemas, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// JSON or CBOR with the members' own names.
    Members,
    /// REST JSON, where a member may have another name.
    Json,
    Xml,
    Query,
    Ec2,
}

pub struct Shapes<'m> {
    all: &'m Value,
    pub schemas: Schemas,
    known: HashMap<(&'m str, Encoding), NodeId>,
    /// A queue in place of recursion, since shapes nest without bound.
    pending: Vec<(NodeId, &'m Value)>,
}

impl<'m> Shapes<'m> {
    pub fn new(all: &'m Value) -> Self {
        Self {
            all,
            schemas: Schemas::default(),
            known: HashMap::new(),
            pending: Vec::new(),
        }
    }

    /// The shape that a member, an input or an output refers to.
    pub fn of(&self, reference: &Value) -> &'m Value {
        &self.all[reference["shape"].as_str().unwrap_or_default()]
    }

    pub fn compile(&mut self, reference: &'m Value, encoding: Encoding) -> NodeId {
        let root = self.id(reference, encoding);
        while let Some((id, shape)) = self.pending.pop() {
            let node = self.node(shape, encoding);
            self.schemas.replace(id, node);
        }
        root
    }

    fn id(&mut self, reference: &'m Value, encoding: Encoding) -> NodeId {
        let shape = self.of(reference);
        if is_flattened(reference, shape) && !matches!(encoding, Encoding::Members | Encoding::Json)
        {
            let items = self.items(shape, encoding);
            return self.schemas.add(items);
        }
        let name = reference["shape"].as_str().unwrap_or_default();
        *self.known.entry((name, encoding)).or_insert_with(|| {
            let id = self.schemas.add(Node::default());
            self.pending.push((id, shape));
            id
        })
    }

    fn node(&mut self, shape: &'m Value, encoding: Encoding) -> Node {
        let is_json = matches!(encoding, Encoding::Members | Encoding::Json);
        let scalar = |types, bounds| Node {
            constraints: constraints(shape, bounds),
            ..Node::of(types)
        };
        match shape["type"].as_str().unwrap_or_default() {
            "structure" if shape["document"] == true => Node::default(),
            "structure" => self.structure(shape, encoding),
            "map" if is_json => Node {
                others: Others::Like(self.queued(&shape["value"], encoding)),
                ..Node::of(Types::OBJECT)
            },
            "list" if is_json || encoding == Encoding::Ec2 => self.items(shape, encoding),
            kind @ ("list" | "map") => {
                let items = self.items(shape, encoding);
                let name = shape["member"]["locationName"].as_str();
                let name = name.unwrap_or(if kind == "map" { "entry" } else { "member" });
                Node::object([(name, self.schemas.add(items))])
            }
            "string" => scalar(Types::STRING, ["minLength", "maxLength"]),
            "integer" | "long" => scalar(Types::INTEGER, ["minimum", "maximum"]),
            "float" | "double" => scalar(Types::NUMBER, ["minimum", "maximum"]),
            "boolean" => Node::of(Types::BOOLEAN),
            "blob" => Node::of(Types::STRING),
            _ => Node::default(),
        }
    }

    /// As `id`, without regard to flattening, which an item cannot have.
    fn queued(&mut self, reference: &'m Value, encoding: Encoding) -> NodeId {
        if is_flattened(reference, self.of(reference)) {
            return self.schemas.add(Node::default());
        }
        self.id(reference, encoding)
    }

    /// The array of a list's members, or of a map's entries.
    fn items(&mut self, shape: &'m Value, encoding: Encoding) -> Node {
        if shape["type"] != "map" {
            let items = Node::array(self.queued(&shape["member"], encoding));
            return Node {
                constraints: constraints(shape, ["minItems", "maxItems"]),
                ..items
            };
        }
        let entry = ["key", "value"].map(|part| {
            (
                shape[part]["locationName"].as_str().unwrap_or(part),
                self.queued(&shape[part], encoding),
            )
        });
        Node::array(self.schemas.add(Node::object(entry)))
    }

    fn structure(&mut self, shape: &'m Value, encoding: Encoding) -> Node {
        let mut node = Node::of(Types::OBJECT);
        let members = shape["members"].as_object().into_iter().flatten();
        let is_rest = matches!(encoding, Encoding::Json | Encoding::Xml);
        for (name, member) in
            members.filter(|(_, member)| !is_rest || member.get("location").is_none())
        {
            let target = self.of(member);
            let wire_name = wire_name(name, member, target, encoding);
            // An empty list leaves no trace where it has no element of its own.
            let may_vanish = (encoding == Encoding::Ec2 && target["type"] == "list")
                || (encoding == Encoding::Xml && is_flattened(member, target));
            if shape["required"]
                .as_array()
                .is_some_and(|all| all.iter().any(|r| r == name))
                && !may_vanish
            {
                node.required.push(wire_name.clone());
            }
            node.properties.insert(wire_name, self.id(member, encoding));
        }
        node
    }
}

fn is_flattened(reference: &Value, shape: &Value) -> bool {
    (reference["flattened"] == true || shape["flattened"] == true)
        && matches!(shape["type"].as_str(), Some("list" | "map"))
}

fn wire_name(name: &str, member: &Value, shape: &Value, encoding: Encoding) -> String {
    let renamed = member["locationName"].as_str().unwrap_or(name);
    match encoding {
        Encoding::Members => name.to_owned(),
        Encoding::Json => renamed.to_owned(),
        Encoding::Ec2 => member["queryName"]
            .as_str()
            .map_or_else(|| capitalised(renamed), str::to_owned),
        _ if member["xmlAttribute"] == true => {
            format!("@{}", renamed.rsplit(':').next().unwrap_or(renamed))
        }
        _ if is_flattened(member, shape) && member.get("locationName").is_none() => shape["member"]
            ["locationName"]
            .as_str()
            .unwrap_or(name)
            .to_owned(),
        _ => renamed.to_owned(),
    }
}

fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}

/// `bounds` are what `min` and `max` mean for the shape's type.
fn constraints(shape: &Value, [least, most]: [&str; 2]) -> Option<Box<Constraints>> {
    let keywords = [
        ("enum", "enum"),
        ("pattern", "pattern"),
        ("min", least),
        ("max", most),
    ];
    let present = keywords
        .into_iter()
        .filter_map(|(own, keyword)| Some((keyword.to_owned(), shape.get(own)?.clone())));
    Constraints::new(present.collect::<Map<_, _>>())
}
