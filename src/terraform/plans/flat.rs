//! A resource's change as Terraform printed it up to 0.11, with each value under its dotted path.
//!
//! ```text
//! -/+ acme_server.web (new resource required)
//!       disk.#:           "1" => "1"
//!       disk.481516.size: "10" => "20" (forces new resource)
//! ```

use std::collections::{BTreeSet, HashMap};
use std::iter::Peekable;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::wire::body::pointer;
use crate::wire::pattern::pattern;

static ADDRESS: LazyLock<Regex> = pattern!(
    r"\A((?:module\.[^ .]+\.)*[a-z0-9]+_[a-z0-9_]+\.[A-Za-z0-9_.\[\]-]+)(?: \([a-z ]+\))*\z"
);
static ATTRIBUTE: LazyLock<Regex> = pattern!(
    r#"\A([a-z][^ ]*): +(?:("(?:[^"\\]|\\.)*"|<[a-z]+>) => )?("(?:[^"\\]|\\.)*"|<[a-z]+>)( \(forces new resource\))?"#
);
const DEPTH_LIMIT: usize = 40;

#[derive(Default)]
pub struct FlatChange {
    pub prior: Map<String, Value>,
    pub planned: Map<String, Value>,
    pub unknown: BTreeSet<String>,
    pub forces: BTreeSet<String>,
}

/// Of a line without its mark, if it is such a heading.
pub fn address(line: &str) -> Option<&str> {
    Some(ADDRESS.captures(line)?.get(1)?.as_str())
}

/// Takes the lines after a heading. `None` if there are no attributes.
pub fn read<'t>(lines: &mut Peekable<impl Iterator<Item = &'t str>>) -> Option<FlatChange> {
    let (mut change, mut trees) = (FlatChange::default(), [Value::Null, Value::Null]);
    let mut indexes = [Indexes::default(), Indexes::default()];
    while let Some(found) = lines.peek().and_then(|line| ATTRIBUTE.captures(line)) {
        lines.next();
        let path = &found[1];
        if path.ends_with(['#', '%']) {
            continue;
        }
        for (side, text) in [found.get(2), found.get(3)].into_iter().enumerate() {
            let text = text.map_or("", |own| own.as_str());
            // What does not exist is written as an empty text.
            if matches!(text, "" | "\"\"" | "<sensitive>") {
                continue;
            }
            let at = indexes[side].pointer(path);
            pointer::insert(&mut trees[side], &at, typed(text));
            change
                .unknown
                .extend((side == 1 && text == "<computed>").then(|| at.clone()));
            change
                .forces
                .extend(found.get(4).filter(|_| path != "id").map(|_| at));
        }
    }
    [change.prior, change.planned] =
        trees.map(|tree| tree.as_object().cloned().unwrap_or_default());
    (!change.prior.is_empty() || !change.planned.is_empty()).then_some(change)
}

/// Every value is printed in quotes.
fn typed(text: &str) -> Value {
    let text: Value = serde_json::from_str(text).unwrap_or_default();
    let plain = text
        .as_str()
        .and_then(|own| serde_json::from_str::<Value>(own).ok());
    plain
        .filter(|own| own.is_boolean() || own.is_i64())
        .unwrap_or(text)
}

/// For each list or set, its items' numbers in order. In a set they are hashes.
#[derive(Default)]
struct Indexes(HashMap<String, indexmap::IndexSet<String>>);

impl Indexes {
    fn pointer(&mut self, path: &str) -> String {
        path.splitn(DEPTH_LIMIT, '.')
            .fold(String::new(), |parent, key| {
                if key.trim_start_matches('~').parse::<u64>().is_err() {
                    return pointer::child(&parent, key);
                }
                let (index, _) = self
                    .0
                    .entry(parent.clone())
                    .or_default()
                    .insert_full(key.to_owned());
                format!("{parent}/{index}")
            })
    }
}
