//! YAML. Several documents are an array.

use serde_json::Value;

use super::edit::{EditOutcome, Editor, edit_tree};
use super::{DEPTH_LIMIT, Unreadable, VALUE_LIMIT, without_bom};

pub(super) fn decode(content: &[u8]) -> Result<Value, Unreadable> {
    let mut documents = documents(content)?;
    match &mut documents[..] {
        [only @ (Value::Object(_) | Value::Array(_))] => Ok(only.take()),
        [] | [_] => Err(Unreadable::Unstructured),
        _ => Ok(documents.into()),
    }
}

/// An edited body is written afresh, without its comments and anchors.
pub(super) fn edit(content: &[u8], editor: &mut Editor) -> EditOutcome {
    let Ok(mut documents) = documents(content).map(Value::from) else {
        return EditOutcome::Unreadable;
    };
    if !edit_tree(&mut documents, editor) {
        return EditOutcome::Unchanged;
    }
    let documents = documents.as_array().into_iter().flatten();
    let texts: Result<Vec<_>, _> = documents.map(serde_saphyr::to_string).collect();
    texts.map_or(EditOutcome::Unreadable, |texts| {
        EditOutcome::Edited(texts.join("---\n").into_bytes())
    })
}

fn documents(content: &[u8]) -> Result<Vec<Value>, Unreadable> {
    let text = str::from_utf8(without_bom(content)).map_err(|_| Unreadable::Unstructured)?;
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        // The parser recurses, with large frames.
        budget: serde_saphyr::budget! { max_depth: DEPTH_LIMIT / 4, max_nodes: VALUE_LIMIT },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: VALUE_LIMIT / 10 },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let reason = error.to_string();
        if ["budget", "limit"].iter().any(|word| reason.contains(word)) {
            Unreadable::Refused("its YAML is nested too deep or expands too far".into())
        } else {
            Unreadable::Malformed(reason)
        }
    })
}
