//! A provider's schemas, and what they say of a value.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::Version;
use super::message::ProtoMessage;
use super::values;
use crate::model::resource::{AttributeSchema, Mode, Shared, Values};
use crate::terraform::marks::{Parts, Traced};
use crate::wire::body::pointer;

const MAX_DEPTH: usize = 64;

/// The answer to `GetProviderSchema`. A type's schema is decoded when it is first used.
pub struct ProviderSchemas {
    version: Version,
    by_type: HashMap<(Mode, String), Encoded>,
}

/// A resource's values at one step, with what is sensitive marked.
#[derive(Default)]
pub struct MarkedValues<'a> {
    pub values: Shared<Values>,
    /// The attributes and blocks that have a value, sorted by path.
    pub attributes: Vec<&'a AttributeSchema>,
    /// By JSON Pointer, those of the dynamic values.
    pub types: BTreeMap<String, Value>,
}

struct Encoded {
    schema: Box<[u8]>,
    shape: OnceLock<Shape>,
    marks: OnceLock<Traced>,
}

impl ProviderSchemas {
    pub fn new(response: ProtoMessage, version: Version) -> Self {
        let listed = [(Mode::Managed, 2), (Mode::Data, 3), (Mode::Other, 8)]
            .into_iter()
            .flat_map(|(mode, number)| {
                let entries = response.all(number);
                entries.map(move |entry| ((mode, entry.text(1)), entry.child(2)))
            });
        let provider = ((Mode::Provider, String::new()), response.child(1));
        let by_type = listed.chain([provider]).map(|(key, schema)| {
            let (schema, shape, marks) = (schema.0.into(), OnceLock::new(), OnceLock::new());
            (
                key,
                Encoded {
                    schema,
                    shape,
                    marks,
                },
            )
        });
        Self {
            version,
            by_type: by_type.collect(),
        }
    }

    /// `None` for the first, which is 0.
    pub fn version_of(&self, mode: Mode, type_name: &str) -> Option<u64> {
        let encoded = self.by_type.get(&(mode, type_name.to_owned()))?;
        Some(ProtoMessage(&encoded.schema).number(1)).filter(|version| *version > 0)
    }

    /// `None` for an unknown type. The provider block's type name is empty.
    pub fn decode(
        &self,
        mode: Mode,
        type_name: &str,
        dynamic: ProtoMessage,
    ) -> Option<MarkedValues<'_>> {
        let (shape, (values, types)) = (self.shape(mode, type_name)?, values::decode(dynamic));
        Some(MarkedValues {
            types,
            ..shape.annotate(values)
        })
    }

    /// What the schema says of a resource's `values`, and of each attribute that it requires.
    pub fn describe(&self, type_name: &str, values: &Values) -> Vec<AttributeSchema> {
        let Some(shape @ Shape::Object(members)) = self.shape(Mode::Managed, type_name) else {
            return Vec::new();
        };
        let all = members.values().flat_map(|member| &member.flags);
        let mut listed = Vec::from_iter(all.filter(|flags| flags.required));
        listed.extend(shape.annotate(values.clone()).attributes);
        listed.sort_by_key(|flags| &flags.path);
        listed.dedup_by_key(|flags| &flags.path);
        listed.into_iter().cloned().collect()
    }

    /// The first by name.
    pub fn any_resource_type(&self) -> Option<&str> {
        let managed = self
            .by_type
            .keys()
            .filter(|(mode, _)| *mode == Mode::Managed);
        managed.map(|(_, name)| name.as_str()).min()
    }

    /// What the schema marks in any value of a type. `None` for an unknown type.
    pub fn marks(&self, mode: Mode, type_name: &str) -> Option<Traced> {
        let Encoded { marks, .. } = self.by_type.get(&(mode, type_name.to_owned()))?;
        let shape = self.shape(mode, type_name)?;
        Some(marks.get_or_init(|| shape.marks()).clone())
    }

    /// Adds `marks` to a step's own.
    pub fn mark(&self, mode: Mode, type_name: &str, marks: &Traced, step: &mut Shared<Values>) {
        let (shape, mut found) = (self.shape(mode, type_name), Vec::new());
        shape.unwrap_or(&Shape::Other).find_marked(
            marks,
            &step.value,
            &mut String::new(),
            &mut found,
        );
        found.retain(|at| !step.sensitive.contains(at));
        if !found.is_empty() {
            step.sensitive.extend(found);
        }
    }

    fn shape(&self, mode: Mode, type_name: &str) -> Option<&Shape> {
        let Encoded { schema, shape, .. } = self.by_type.get(&(mode, type_name.to_owned()))?;
        Some(shape.get_or_init(|| {
            let mut shape = Shape::of_block(ProtoMessage(schema).child(2), self.version, 0);
            shape.fill_in_paths("");
            shape
        }))
    }
}

enum Shape {
    /// A list or a map.
    Collection(Box<Shape>),
    /// Terraform marks it as a whole, or not at all.
    Set(Box<Shape>),
    Object(HashMap<String, Member>),
    Other,
}

struct Member {
    /// `None` for a member of an object type, which its attribute's type describes.
    flags: Option<AttributeSchema>,
    shape: Shape,
}

impl Shape {
    fn of_block(block: ProtoMessage, version: Version, depth: usize) -> Self {
        if depth > MAX_DEPTH {
            return Self::Other;
        }
        let mut members = attributes(block.all(2), version, depth);
        members.extend(block.all(3).map(|nested| {
            let shape = Self::of_block(nested.child(2), version, depth + 1);
            let (shape, value_type) = shape.nested(nested.number(3));
            let flags = Some(AttributeSchema {
                value_type: Some(value_type),
                ..AttributeSchema::default()
            });
            (nested.text(1), Member { flags, shape })
        }));
        Self::Object(members)
    }

    /// With the type that a recording gives it.
    fn of_attribute(attribute: ProtoMessage, version: Version, depth: usize) -> (Self, Value) {
        match attribute.find(10) {
            Some(object) if version == Version::Six && depth <= MAX_DEPTH => {
                Self::Object(attributes(object.all(1), version, depth + 1)).nested(object.number(3))
            }
            _ => {
                let written = serde_json::from_slice(attribute.child(2).0).unwrap_or_default();
                (Self::of_type(&written), written)
            }
        }
    }

    /// From a type as JSON, such as `["list", ["object", {"port": "number"}]]`.
    fn of_type(written: &Value) -> Self {
        match (written[0].as_str(), &written[1]) {
            (Some("list" | "map"), item) => Self::Collection(Self::of_type(item).into()),
            (Some("set"), item) => Self::Set(Self::of_type(item).into()),
            (Some("object"), Value::Object(members)) => {
                let members = members.iter().map(|(name, member)| {
                    let shape = Self::of_type(member);
                    (name.clone(), Member { flags: None, shape })
                });
                Self::Object(members.collect())
            }
            _ => Self::Other,
        }
    }

    fn nested(self, nesting_mode: u64) -> (Self, Value) {
        const LIST: u64 = 2;
        const SET: u64 = 3;
        const MAP: u64 = 4;
        match nesting_mode {
            LIST => (Self::Collection(self.into()), json!(["list"])),
            MAP => (Self::Collection(self.into()), json!(["map"])),
            SET => (Self::Set(self.into()), json!(["set"])),
            _ => (self, json!(["object"])),
        }
    }

    fn fill_in_paths(&mut self, prefix: &str) {
        match self {
            Self::Collection(item) | Self::Set(item) => item.fill_in_paths(prefix),
            Self::Object(members) => {
                for (name, member) in members {
                    member.shape.fill_in_paths(&format!("{prefix}{name}."));
                    if let Some(flags) = &mut member.flags {
                        flags.path = format!("{prefix}{name}");
                    }
                }
            }
            Self::Other => {}
        }
    }

    fn marks(&self) -> Traced {
        match self {
            Self::Collection(item) => Traced::collection(item.marks(), false),
            Self::Set(item) => Traced::secret_if(item.marks().has_secret()),
            Self::Object(members) => {
                let mut parts = Parts::new(false);
                for (name, Member { flags, shape }) in members {
                    let is_marked = flags
                        .as_ref()
                        .is_some_and(|own| own.sensitive || own.write_only);
                    let marks = if is_marked {
                        Traced::Secret
                    } else {
                        shape.marks()
                    };
                    parts
                        .named
                        .extend(marks.has_secret().then(|| (name.clone(), marks)));
                }
                parts.into()
            }
            Self::Other => Traced::Public,
        }
    }

    /// Adds the pointers to the parts of a value that `marks` make sensitive.
    fn find_marked(&self, marks: &Traced, value: &Value, at: &mut String, found: &mut Vec<String>) {
        if !marks.has_secret() || value.is_null() {
            return;
        }
        let is_whole = *marks == Traced::Secret && !at.is_empty() || matches!(self, Self::Set(_));
        let mut visit = |key: &str, part: &Value| {
            let shape = match self {
                Self::Collection(item) => item,
                Self::Object(members) => members.get(key).map_or(&Self::Other, |own| &own.shape),
                _ => &Self::Other,
            };
            pointer::below(at, key, |at| {
                shape.find_marked(&marks.member(key), part, at, found)
            });
        };
        match value {
            Value::Object(members) if !is_whole => {
                members.iter().for_each(|(key, own)| visit(key, own))
            }
            Value::Array(items) if !is_whole => {
                (items.iter().enumerate()).for_each(|(index, item)| visit(&index.to_string(), item))
            }
            _ => found.push(at.clone()),
        }
    }

    fn annotate(&self, mut values: Values) -> MarkedValues<'_> {
        let mut value = values.value.take();
        let mut annotator = Annotator {
            values,
            used: BTreeMap::new(),
        };
        annotator.visit(self, &mut value, &mut String::new());
        MarkedValues {
            values: Values {
                value,
                ..annotator.values
            }
            .into(),
            attributes: annotator.used.into_values().collect(),
            types: BTreeMap::new(),
        }
    }
}

fn attributes<'a>(
    encoded: impl Iterator<Item = ProtoMessage<'a>>,
    version: Version,
    depth: usize,
) -> HashMap<String, Member> {
    let members = encoded.map(|attribute| {
        let (shape, value_type) = Shape::of_attribute(attribute, version, depth);
        let flags = Some(AttributeSchema {
            path: String::new(),
            value_type: (!value_type.is_null()).then_some(value_type),
            required: attribute.flag(4),
            optional: attribute.flag(5),
            computed: attribute.flag(6),
            sensitive: attribute.flag(7),
            write_only: attribute.flag(match version {
                Version::Five => 10,
                Version::Six => 11,
            }),
        });
        (attribute.text(1), Member { flags, shape })
    });
    members.collect()
}

struct Annotator<'a> {
    values: Values,
    used: BTreeMap<&'a str, &'a AttributeSchema>,
}

impl<'a> Annotator<'a> {
    fn visit(&mut self, shape: &'a Shape, value: &mut Value, at: &mut String) {
        match (shape, &mut *value) {
            (Shape::Collection(of_item) | Shape::Set(of_item), Value::Array(items)) => {
                let marks = self.values.sensitive.len();
                for (index, item) in items.iter_mut().enumerate() {
                    pointer::below(at, &index.to_string(), |at| self.visit(of_item, item, at));
                }
                if matches!(shape, Shape::Set(_)) && self.values.sensitive.len() > marks {
                    self.values.sensitive.insert(at.clone());
                }
            }
            (Shape::Collection(shape), Value::Object(items)) => {
                for (key, item) in items {
                    pointer::below(at, key, |at| self.visit(shape, item, at));
                }
            }
            (Shape::Object(members), Value::Object(values)) => {
                for (name, value) in values {
                    if let Some(member) = members.get(name) {
                        pointer::below(at, name, |at| self.visit_member(member, value, at));
                    }
                }
            }
            _ => {}
        }
    }

    fn visit_member(&mut self, member: &'a Member, value: &mut Value, at: &mut String) {
        if value.is_null() && !self.values.unknown.contains(at) {
            return;
        }
        self.visit(&member.shape, value, at);
        if let Some(flags) = &member.flags {
            if let Some(value_type) = &flags.value_type {
                values::restore_numbers(value, value_type);
            }
            if flags.sensitive || flags.write_only {
                self.values.sensitive.insert(at.clone());
            }
            self.used.insert(&flags.path, flags);
        }
    }
}
