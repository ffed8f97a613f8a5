//! The few lines of a body around a marked field.

use serde_json::Value;

use super::text::printable;
use crate::diagnosis::finding::Place;
use crate::model::exchange::Exchange;
use crate::wire::body::outline::{self, OutlineLine, Token};
use crate::wire::body::{self, pointer};

const CONTEXT_LINES: usize = 2;
const WIDTH: usize = 100;

/// Printable lines, one of them marked.
pub struct Excerpt {
    pub lines: Vec<String>,
    pub marked: usize,
}

pub fn of(exchange: &Exchange, place: &Place) -> Option<Excerpt> {
    match place {
        Place::Body(side, pointer) => {
            let (headers, payload) = exchange.message(*side)?;
            match body::decode(headers, payload).value {
                Some(value) => Some(around(&value, pointer)),
                None => {
                    let text = std::str::from_utf8(&payload.content).ok()?;
                    text.lines()
                        .find(|line| !line.trim().is_empty())
                        .map(single)
                }
            }
        }
        Place::Parameter(name) => {
            let request = &exchange.request;
            let query = request.url.query_pairs().find(|(key, _)| key == name);
            Some(single(&match (query, request.headers.get(name)) {
                (Some((key, value)), _) => format!("?{key}={value}"),
                (None, Some(value)) => format!("{name}: {value}"),
                (None, None) => request.url.target().to_owned(),
            }))
        }
    }
}

fn single(line: &str) -> Excerpt {
    Excerpt {
        lines: vec![clip(line)],
        marked: 0,
    }
}

/// The marked line with its neighbours and the lines that open its parents. A missing field is
/// drawn first in the object that should have held it.
fn around(value: &Value, target: &str) -> Excerpt {
    let all = outline::lines(value);
    let present = pointer::longest_present(value, target);
    let at = all
        .iter()
        .position(|line| line.pointer == present)
        .unwrap_or(0);
    let missing = pointer::segments(&target[present.len()..]).next();
    let shown = |index: usize, line: &OutlineLine| {
        let is_parent = present
            .strip_prefix(&line.pointer)
            .is_some_and(|rest| rest.starts_with('/'));
        let near = index + CONTEXT_LINES >= at && index <= at + CONTEXT_LINES;
        near || is_parent && index < at
    };

    let mut excerpt = Excerpt {
        lines: Vec::new(),
        marked: 0,
    };
    let mut skipping = false;
    for (index, line) in all.iter().enumerate() {
        if shown(index, line) {
            excerpt.lines.push(render(line));
        } else if !skipping {
            excerpt
                .lines
                .push(format!("{}...", "  ".repeat(line.depth)));
        }
        skipping = !shown(index, line);
        if index == at {
            if let Some(key) = &missing {
                let indent = "  ".repeat(line.depth + 1);
                excerpt
                    .lines
                    .push(clip(&format!("{indent}{}: (missing)", Value::from(&**key))));
            }
            excerpt.marked = excerpt.lines.len() - 1;
        }
    }
    excerpt
}

fn render(line: &OutlineLine) -> String {
    let key = line
        .key
        .map(|key| format!("{}: ", Value::from(key)))
        .unwrap_or_default();
    let token = match line.token {
        Token::Leaf(value) => value.to_string(),
        Token::Open(bracket) | Token::Close(bracket) => bracket.to_string(),
    };
    let comma = if line.comma { "," } else { "" };
    clip(&format!("{}{key}{token}{comma}", "  ".repeat(line.depth)))
}

fn clip(line: &str) -> String {
    match line.char_indices().nth(WIDTH) {
        Some((end, _)) => format!("{}...", printable(&line[..end])),
        None => printable(line).into_owned(),
    }
}
