//! A decoded body as indented JSON, with each finding on the line of its field.

use foldhash::HashMap;
use serde_json::Value;

use super::numbers::WrittenNumbers;
use super::{Annotation, Document, Tone};
use crate::diagnosis::finding::Place;
use crate::wire::body::outline::{self, Token};
use crate::wire::body::pointer;

pub fn write(
    document: &mut Document,
    tree: &Value,
    annotations: &[&Annotation],
    mut numbers: WrittenNumbers,
) {
    // By the nearest pointer that exists, with the rest of the path if the field is missing.
    let mut marks = HashMap::<_, Vec<_>>::default();
    for annotation in annotations {
        if let Place::Body(_, at) = &annotation.place {
            let present = pointer::longest_present(tree, at);
            let missing: Vec<_> = pointer::segments(&at[present.len()..]).collect();
            marks
                .entry(present)
                .or_default()
                .push((missing.join("."), annotation));
        }
    }
    let mut open = Vec::new();
    for line in outline::lines(tree) {
        document.line(2 * line.depth);
        if let Some(key) = line.key {
            document
                .add(Tone::Key, Value::from(key).to_string())
                .add(Tone::Plain, ": ")
                .hang();
        }
        match line.token {
            Token::Leaf(value) => document.add(tone(value), numbers.spell(value)),
            Token::Open(bracket) | Token::Close(bracket) => {
                document.add(Tone::Plain, bracket.to_string())
            }
        };
        if line.comma {
            document.add(Tone::Plain, ",");
        }
        match line.token {
            Token::Open(_) => open.push(document.last_line()),
            Token::Close(_) => open
                .pop()
                .into_iter()
                .for_each(|parent| document.nest_under(parent)),
            Token::Leaf(_) => {}
        }
        let mut here = marks.remove(line.pointer.as_str()).unwrap_or_default();
        here.sort_by_key(|(missing, _)| !missing.is_empty());
        for (missing, annotation) in here {
            if !missing.is_empty() {
                let name = Value::from(missing);
                document.line(2 * line.depth + 2).add(
                    Tone::Finding(annotation.severity),
                    format!("{name}: (missing)"),
                );
            }
            annotation.write(document);
        }
    }
}

fn tone(value: &Value) -> Tone {
    match value {
        Value::String(_) => Tone::Text,
        Value::Array(_) | Value::Object(_) => Tone::Plain,
        _ => Tone::Literal,
    }
}
