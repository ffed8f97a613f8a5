//! What a pasted error adds to the values of its resource.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::resource::{Diagnostic, ResourceChange};
use crate::wire::body::{outline, pointer};
use crate::wire::pattern::pattern;

static NEW_VALUE: LazyLock<Regex> =
    pattern!(r"unexpected new value: (\.[^ ]+): was (.+?), but now (.+?)\.(?: This is a bug|\z)");
static KEY: LazyLock<Regex> = pattern!(r#"\.([A-Za-z0-9_-]+)|\[([0-9]{1,3})\]|\["([^"]*)"\]"#);
static SCALAR: LazyLock<Regex> = pattern!(
    r#"cty\.(?:StringVal\(("(?:[^"\\]|\\.)*")\)|(?:MustParse)?Number[A-Za-z]*\("?([-+.0-9e]+)"?\)|(True|False))"#
);
const DEPTH_LIMIT: usize = 40;

pub fn apply(change: &mut ResourceChange) {
    for mut diagnostic in std::mem::take(&mut change.diagnostics) {
        if add_inconsistency(change, &diagnostic).is_none() {
            diagnostic.pointer = diagnostic.pointer.map(|at| configured_place(change, at));
            change.diagnostics.push(diagnostic);
        }
    }
}

/// The line that an error quotes does not say in which block it stands.
fn configured_place(change: &ResourceChange, at: String) -> String {
    let configured = &change.configured.value;
    let lines = outline::lines(configured);
    let mut places = lines
        .into_iter()
        .map(|line| line.pointer)
        .filter(|own| own.ends_with(&at));
    match (places.next(), places.next()) {
        (Some(only), None) if configured.pointer(&at).is_none() => only,
        _ => at,
    }
}

/// Terraform's "inconsistent result" stands for a plan and a state that differ in this one value.
fn add_inconsistency(change: &mut ResourceChange, diagnostic: &Diagnostic) -> Option<()> {
    let detail = Vec::from_iter(diagnostic.detail.split_whitespace()).join(" ");
    let (_, [path, planned, stored]) = NEW_VALUE.captures(&detail)?.extract();
    let (planned, stored) = (value(planned)?, value(stored)?);
    let keys = KEY
        .captures_iter(path)
        .take(DEPTH_LIMIT)
        .filter_map(|key| key.iter().skip(1).flatten().next());
    let at = keys.fold(String::new(), |parent, key| {
        pointer::child(&parent, key.as_str())
    });
    if change.new.is_absent() {
        change.new.value = change.planned.value.clone();
    }
    change.planned.unknown.remove(&at);
    pointer::insert(&mut change.planned.value, &at, planned);
    pointer::insert(&mut change.new.value, &at, stored);
    change.strict = true;
    Some(())
}

/// A scalar or a list of them, as Go prints Terraform's values.
fn value(text: &str) -> Option<Value> {
    let mut scalars = SCALAR
        .captures_iter(text)
        .map(|found| match found.get(1).or(found.get(2)) {
            Some(written) => serde_json::from_str(written.as_str()).ok(),
            None => Some((&found[3] == "True").into()),
        });
    match text.trim_start_matches("cty.").split('(').next()? {
        "null" | "NullVal" => Some(Value::Null),
        "ListValEmpty" | "SetValEmpty" => Some(Value::Array(Vec::new())),
        "MapValEmpty" => Some(Value::Object(Default::default())),
        _ if text.contains("map[string]") => None,
        "ListVal" | "SetVal" | "TupleVal" => scalars.collect(),
        _ => scalars.next()?,
    }
}
