//! The fields in which two exchanges differ.

use serde_json::{Value, json};

use super::{Document, Tone};
use crate::model::exchange::{Exchange, Side};
use crate::wire::body;
use crate::wire::tree_diff::{self, ChangeKind, TreeChange};
use crate::wire::value::quote;

pub fn comparison(old: &Exchange, new: &Exchange) -> Document {
    let mut document = Document::default();
    for (tone, sign, exchange) in [(Tone::Bad, '-', old), (Tone::Good, '+', new)] {
        let request = &exchange.request;
        document
            .line(0)
            .add(tone, format!("{sign} {} ", exchange.id()))
            .hang()
            .add(Tone::Plain, format!("{} {}", request.method, request.url));
    }
    for (side, name) in [(Side::Request, "Request"), (Side::Response, "Response")] {
        let changes = tree_diff::compare(&parts(old, side), &parts(new, side));
        let heading = document.gap().line(0).add(Tone::Strong, name).last_line();
        if changes.is_empty() {
            document.add(Tone::Faint, "  the same");
        }
        changes.iter().for_each(|found| {
            change(
                document.line(2),
                found.kind(),
                found.pointer.trim_start_matches('/'),
                found,
            )
        });
        document.nest_under(heading);
    }
    document
}

/// Writes one difference on the document's current line.
pub fn change(document: &mut Document, kind: ChangeKind, place: &str, change: &TreeChange) {
    let tone = match kind {
        ChangeKind::Added => Tone::Good,
        ChangeKind::Gone => Tone::Bad,
        ChangeKind::Changed | ChangeKind::Retyped => Tone::Caution,
    };
    let values: Vec<_> = match change.texts() {
        Some((old, new)) => from_difference(old, new)
            .map(|text| quote(&text.into()))
            .into(),
        None => [&change.old, &change.new]
            .into_iter()
            .flatten()
            .map(quote)
            .collect(),
    };
    document
        .add(tone, format!("{:8}", kind.name()))
        .hang()
        .add(Tone::Key, place);
    document.add(Tone::Plain, format!("  {}", values.join(" → ")));
}

/// Both texts from shortly before they part, if their start is too long to leave room for that.
fn from_difference(old: &str, new: &str) -> [String; 2] {
    const CONTEXT: usize = 15;
    let shared = old
        .chars()
        .zip(new.chars())
        .take_while(|(a, b)| a == b)
        .count();
    let is_cut = |text: &str| quote(&text.into()).ends_with('…');
    let skipped = shared.saturating_sub(CONTEXT);
    [old, new].map(|text| match skipped > 0 && (is_cut(old) || is_cut(new)) {
        true => format!("…{}", String::from_iter(text.chars().skip(skipped))),
        false => text.to_owned(),
    })
}

fn parts(exchange: &Exchange, side: Side) -> Value {
    let Some((headers, payload)) = exchange.message(side) else {
        return json!({});
    };
    let (request, url) = (&exchange.request, &exchange.request.url);
    let mut parts = match side {
        Side::Request => {
            json!({"method": request.method, "host": url.authority(), "path": url.path(), "query": body::form::tree(url.query().unwrap_or_default())})
        }
        Side::Response => json!({"status": exchange.status()}),
    };
    parts["body"] = body::decode(headers, payload)
        .value
        .unwrap_or_else(|| String::from_utf8_lossy(&payload.content).into());
    parts["headers"] = headers
        .iter()
        .map(|(name, value)| (name.to_ascii_lowercase(), value))
        .collect();
    parts
}
