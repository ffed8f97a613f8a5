//! A block of a Terraform configuration whose values are all literals, and how it is written.

use std::fmt::Write;

use serde_json::Value;

use crate::model::resource::{AttributeSchema, META_ARGUMENTS, Values};
use crate::wire::body::pointer;

/// Stands for a value that was not known yet, as this is until its resource is applied.
pub const UNKNOWN: &str = "terraform_data.unknown.output";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// Each with its value as HCL.
    pub arguments: Vec<(String, String)>,
    pub blocks: Vec<(String, Block)>,
    pub comments: Vec<String>,
}

impl Block {
    /// `schema` tells attributes from nested blocks. Without one, a list of objects is taken for blocks.
    pub fn of_values(values: &Values, schema: &[AttributeSchema]) -> Self {
        Self::of_object(&values.value, "", "", values, schema)
    }

    fn of_object(
        object: &Value,
        at: &str,
        path: &str,
        marks: &Values,
        schema: &[AttributeSchema],
    ) -> Self {
        let mut block = Self::default();
        for (name, value) in object.as_object().into_iter().flatten() {
            let (at, path) = (pointer::child(at, name), format!("{path}{name}"));
            let attribute = schema.iter().find(|attribute| attribute.path == path);
            let is_unset = value.is_null() && !marks.is_unknown(&at);
            if is_unset
                || !is_identifier(name)
                || at.rfind('/') == Some(0) && META_ARGUMENTS.contains(&&**name)
            {
                continue;
            }
            let nested = match value {
                _ if attribute.is_some_and(|own| !own.is_block()) => None,
                Value::Array(items) if items.iter().all(Value::is_object) => Some(Vec::from_iter(
                    (items.iter().enumerate()).map(|(index, item)| (format!("{at}/{index}"), item)),
                )),
                Value::Object(_) if !schema.is_empty() => Some(vec![(at.clone(), value)]),
                _ => None,
            };
            match nested {
                Some(nested) => block.blocks.extend(nested.into_iter().map(|(at, item)| {
                    (
                        name.clone(),
                        Self::of_object(item, &at, &format!("{path}."), marks, schema),
                    )
                })),
                None => block
                    .arguments
                    .push((name.clone(), expression(value, &at, marks))),
            }
        }
        block
    }

    pub fn set(&mut self, name: &str, value: &Value) {
        self.arguments.push((name.to_owned(), literal(value)));
    }

    /// As `terraform fmt` would, after a heading such as `resource "a" "b"`.
    pub fn write(&self, heading: &str) -> String {
        let mut body = String::new();
        let width = self.arguments.iter().map(|(name, _)| name.len()).max();
        for (name, value) in &self.arguments {
            let _ = writeln!(body, "{name:0$} = {value}", width.unwrap_or(0));
        }
        for comment in &self.comments {
            let _ = writeln!(body, "# {comment}");
        }
        for (name, block) in &self.blocks {
            body += if body.is_empty() { "" } else { "\n" };
            body += &block.write(name);
        }
        if body.is_empty() {
            return format!("{heading} {{}}\n");
        }
        let indented = body
            .lines()
            .map(|line| format!("  {line}").trim_end().to_owned() + "\n");
        format!("{heading} {{\n{}}}\n", String::from_iter(indented))
    }
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub fn literal(value: &Value) -> String {
    expression(value, "", &Values::default())
}

fn expression(value: &Value, at: &str, marks: &Values) -> String {
    match value {
        Value::Null if marks.is_unknown(at) => UNKNOWN.into(),
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            let items = (items.iter().enumerate())
                .map(|(index, item)| expression(item, &format!("{at}/{index}"), marks));
            format!("[{}]", Vec::from_iter(items).join(", "))
        }
        Value::Object(members) if !members.is_empty() => {
            let members = members.iter().map(|(key, member)| {
                let member = expression(member, &pointer::child(at, key), marks);
                format!("{} = {member}", quoted(key))
            });
            format!("{{ {} }}", Vec::from_iter(members).join(", "))
        }
        plain => plain.to_string(),
    }
}

/// Nothing in the text can become an interpolation, or steer a terminal that shows the file.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted += "\\n",
            // Doubling the sign would go wrong after another one.
            '$' | '%' if characters.peek() == Some(&'{') && quoted.ends_with(character) => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(character));
            }
            '$' | '%' if characters.peek() == Some(&'{') => quoted.extend([character; 2]),
            '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\0'..='\u{1f}'
            | '\u{7f}'..='\u{9f}' => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(character));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_listed_block_is_written_as_a_block_and_a_nested_attribute_as_an_argument() {
        let values = json!({"value": {"rule": [{"port": 1}], "disks": [{"size": 2}]}});
        let schema: Vec<AttributeSchema> = from_value(json!([
            {"path": "disks", "type": ["list"], "optional": true},
            {"path": "rule", "type": ["list"]},
        ]))
        .unwrap();
        assert_eq!(
            Block::of_values(&from_value(values).unwrap(), &schema).write("a"),
            "a {\n  disks = [{ \"size\" = 2 }]\n\n  rule {\n    port = 1\n  }\n}\n"
        );
    }
}
