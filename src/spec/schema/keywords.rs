//! The keywords that tfwire knows, so that one which checks nothing can be pointed out.

use serde_json::Value;

use super::{Flavor, Site, Types, formats};

/// What a keyword's value must be.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Number,
    Positive,
    /// Draft 4 has a boolean beside the bound.
    NumberOrFlag,
    Count,
    Flag,
    Text,
    List,
    Names,
    Schema,
    Schemas,
    SchemaOrSchemas,
    Map,
    Anything,
}

const KEYWORDS: [(Shape, &str); 13] = [
    (Shape::Number, "minimum maximum"),
    (Shape::Positive, "multipleOf"),
    (Shape::NumberOrFlag, "exclusiveMinimum exclusiveMaximum"),
    (
        Shape::Count,
        "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains",
    ),
    (Shape::Flag, "uniqueItems nullable readOnly writeOnly"),
    (Shape::Text, "pattern format $ref $dynamicRef $recursiveRef"),
    (Shape::List, "enum"),
    (Shape::Names, "required"),
    (
        Shape::Schema,
        "additionalProperties unevaluatedProperties additionalItems unevaluatedItems contains \
         propertyNames not if then else",
    ),
    (Shape::Schemas, "allOf anyOf oneOf prefixItems"),
    (Shape::SchemaOrSchemas, "items"),
    (
        Shape::Map,
        "properties patternProperties dependencies dependentRequired dependentSchemas",
    ),
    (
        Shape::Anything,
        "type const discriminator $schema $id id $anchor $dynamicAnchor $recursiveAnchor $defs \
         definitions $comment $vocabulary title description default example examples deprecated \
         externalDocs xml",
    ),
];

/// These describe a string's content, which is not decoded.
const CONTENT: [&str; 3] = ["contentEncoding", "contentMediaType", "contentSchema"];

/// Whether the keyword asks something of a value.
pub fn asserts(keyword: &str) -> bool {
    let is_note = ["$ref", "nullable", "readOnly", "writeOnly"].contains(&keyword);
    matches!(keyword, "type" | "const")
        || (!is_note && shape(keyword).is_some_and(|shape| shape != Shape::Anything))
}

/// Whether the value is of the kind that the keyword takes.
pub fn is_well_formed(keyword: &str, value: &Value) -> bool {
    shape(keyword).is_none_or(|shape| shape.fits(value))
}

/// Why each keyword of this schema that checks nothing does not.
pub fn unchecked(site: Site<'_>, flavor: Flavor) -> impl Iterator<Item = String> {
    let keywords = site.value.as_object().into_iter().flatten();
    keywords.filter_map(move |(keyword, value)| why_unchecked(keyword, value, flavor))
}

fn why_unchecked(keyword: &str, value: &Value, flavor: Flavor) -> Option<String> {
    // API descriptions are full of their authors' own words, and parameters share this object.
    let is_standard = flavor == Flavor::Standard;
    match (keyword, value) {
        ("type", _) => {
            let names = value.as_array().map_or(std::slice::from_ref(value), |v| v);
            let is_known =
                |name: &str| Types::named(name).is_some() || ["any", "file"].contains(&name);
            let unknown = names.iter().find(|v| !v.as_str().is_some_and(is_known))?;
            let name = unknown.as_str().map_or(unknown.to_string(), str::to_owned);
            Some(format!("`{name}` is no JSON type"))
        }
        ("$schema", Value::String(uri)) if is_standard && !uri.contains("json-schema.org/") => {
            Some(format!(
                "`$schema` names {uri}, and 2020-12 is read in its place"
            ))
        }
        ("required", Value::String(name)) => {
            Some(format!("`required` takes a list, as in [\"{name}\"]"))
        }
        ("required", Value::Bool(_)) if !is_standard => None,
        ("minimum" | "maximum", Value::String(_)) if flavor == Flavor::Google => None,
        ("enum", Value::Array(values)) if values.is_empty() && !is_standard => {
            Some("`enum` is empty".to_owned())
        }
        ("format", Value::String(name)) => {
            let matters = is_standard || formats::is_left_out(name);
            (matters && formats::named(name).is_none())
                .then(|| format!("tfwire does not check the format `{name}`"))
        }
        _ if CONTENT.contains(&keyword) => Some(format!("tfwire does not check `{keyword}`")),
        _ => match shape(keyword) {
            Some(shape) if shape.fits(value) => None,
            Some(shape) => Some(format!("`{keyword}` takes {}", shape.name())),
            None if is_standard && !keyword.starts_with("x-") => {
                Some(format!("`{keyword}` is no keyword of JSON Schema"))
            }
            None => None,
        },
    }
}

fn shape(keyword: &str) -> Option<Shape> {
    let lists = |words: &str| words.split(' ').any(|word| word == keyword);
    let mut all = KEYWORDS.into_iter();
    all.find_map(|(shape, words)| lists(words).then_some(shape))
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        let is_schema = |value: &Value| value.is_object() || value.is_boolean();
        let is_list_of =
            |test: fn(&Value) -> bool| value.as_array().is_some_and(|v| v.iter().all(test));
        match self {
            Self::Number => value.is_number(),
            Self::Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Self::NumberOrFlag => value.is_number() || value.is_boolean(),
            Self::Count => count(value).is_some(),
            Self::Flag => value.is_boolean(),
            Self::Text => value.is_string(),
            Self::List => value.is_array(),
            Self::Names => is_list_of(Value::is_string),
            Self::Schema => is_schema(value),
            Self::Schemas => is_list_of(is_schema),
            Self::SchemaOrSchemas => is_schema(value) || is_list_of(is_schema),
            Self::Map => value.is_object(),
            Self::Anything => true,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Number | Self::NumberOrFlag => "a number",
            Self::Positive => "a number above 0",
            Self::Count => "a whole number",
            Self::Flag => "true or false",
            Self::Text => "a string",
            Self::List => "a list",
            Self::Names => "a list of names",
            Self::Schema | Self::SchemaOrSchemas => "a schema",
            Self::Schemas => "a list of schemas",
            Self::Map => "an object",
            Self::Anything => "anything",
        }
    }
}

/// A whole number that is not negative, also if it is written as `2.0`.
pub fn count(value: &Value) -> Option<u64> {
    let whole = || value.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0);
    value.as_u64().or_else(|| Some(whole()? as u64))
}
