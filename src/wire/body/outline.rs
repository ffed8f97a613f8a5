//! A value as indented lines that know their place in it.

use serde_json::Value;

use super::pointer;

/// One line of a value printed as JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct OutlineLine<'a> {
    pub pointer: String,
    pub depth: usize,
    /// `None` at the root, for an array's element and for a closing bracket.
    pub key: Option<&'a str>,
    pub token: Token<'a>,
    /// It ends a value that another follows.
    pub comma: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A scalar, or an empty array or object.
    Leaf(&'a Value),
    Open(char),
    Close(char),
}

pub fn lines(value: &Value) -> Vec<OutlineLine<'_>> {
    let mut lines = Vec::new();
    push(&mut lines, String::new(), 0, None, value);
    for at in 1..lines.len() {
        lines[at - 1].comma = !matches!(lines[at - 1].token, Token::Open(_))
            && !matches!(lines[at].token, Token::Close(_));
    }
    lines
}

fn push<'a>(
    lines: &mut Vec<OutlineLine<'a>>,
    at: String,
    depth: usize,
    key: Option<&'a str>,
    value: &'a Value,
) {
    let line = |pointer, key, token| OutlineLine {
        pointer,
        depth,
        key,
        token,
        comma: false,
    };
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            lines.push(line(at.clone(), key, Token::Open('{')));
            for (name, field) in fields {
                push(
                    lines,
                    pointer::child(&at, name),
                    depth + 1,
                    Some(name),
                    field,
                );
            }
            lines.push(line(at, None, Token::Close('}')));
        }
        Value::Array(items) if !items.is_empty() => {
            lines.push(line(at.clone(), key, Token::Open('[')));
            for (index, item) in items.iter().enumerate() {
                push(lines, format!("{at}/{index}"), depth + 1, None, item);
            }
            lines.push(line(at, None, Token::Close(']')));
        }
        leaf => lines.push(line(at, key, Token::Leaf(leaf))),
    }
}
