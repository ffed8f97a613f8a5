//! The variables in a saved plan: a zip file whose `tfplan` is a protobuf message.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use prost::Message;
use serde_json::Value;

const MAX_BYTES: u64 = 256 << 20;
const MAX_DEPTH: usize = 200;

#[derive(Message)]
struct Plan {
    #[prost(btree_map = "string, message", tag = "2")]
    variables: BTreeMap<String, DynamicValue>,
}

#[derive(PartialEq, Message)]
struct DynamicValue {
    #[prost(bytes = "vec", tag = "1")]
    messagepack: Vec<u8>,
}

/// `None` if the file is no plan, or an encrypted one.
pub fn variables(path: &Path) -> Option<Vec<(String, Value)>> {
    if !path.is_file() {
        return None;
    }
    let mut archive = zip::ZipArchive::new(File::open(path).ok()?).ok()?;
    let mut encoded = Vec::new();
    let entry = archive.by_name("tfplan").ok()?;
    entry.take(MAX_BYTES).read_to_end(&mut encoded).ok()?;
    let variables = Plan::decode(&encoded[..]).ok()?.variables.into_iter();
    let decoded = variables.filter_map(|(name, value)| {
        let typed = rmpv::decode::read_value_with_max_depth(&mut &value.messagepack[..], MAX_DEPTH);
        // The type comes first.
        Some((name, to_json(typed.ok()?.as_array()?.get(1)?)))
    });
    Some(decoded.collect())
}

fn to_json(packed: &rmpv::Value) -> Value {
    match packed {
        rmpv::Value::String(text) => text.as_str().into(),
        rmpv::Value::Integer(number) => number.as_i64().into(),
        rmpv::Value::Array(items) => items.iter().map(to_json).collect(),
        rmpv::Value::Map(members) => (members.iter())
            .filter_map(|(key, member)| Some((key.as_str()?, to_json(member))))
            .collect(),
        other => other.as_f64().into(),
    }
}
