//! The root module's provider blocks, with their values as far as they can be worked out.

use std::path::Path;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use serde_json::Value;

use super::{file, hcl, sensitive};
use crate::repro::Settings;

/// Those of the provider with this source address. A file that cannot be read has none.
pub fn read(root: &Path, source: &str) -> Vec<Settings> {
    let paths = hcl::module_files(root).into_iter();
    let files = Vec::from_iter(paths.filter_map(|path| hcl::parse(&file::text(&path).ok()?).ok()));
    let name = local_name(&files, source).unwrap_or(source.rsplit('/').next().unwrap_or_default());
    let blocks = files.iter().flat_map(|file| file.get_blocks("provider"));
    let own = blocks.filter(|block| block.has_exact_labels(&[name]));
    own.map(|block| settings(root, &block.body)).collect()
}

fn local_name<'a>(files: &'a [Body], source: &str) -> Option<&'a str> {
    let blocks = files.iter().flat_map(|file| file.get_blocks("terraform"));
    let required = blocks.flat_map(|block| block.body.get_blocks("required_providers"));
    let mut entries = required.flat_map(|block| block.body.attributes());
    let is_source =
        |written: &str| written.contains('/') && source.ends_with(&written.to_lowercase());
    let entry = entries.find(|entry| {
        let members = entry.value.as_object().into_iter().flatten();
        members
            .filter_map(|(_, member)| member.expr().as_str())
            .any(is_source)
    });
    Some(entry?.key.as_str())
}

fn settings(root: &Path, body: &Body) -> Settings {
    let expressions = Vec::from_iter(body.attributes().map(|own| own.value.clone()));
    let values = sensitive::public_values(root, &expressions);
    let arguments = body.attributes().zip(values).map(|(own, value)| {
        let value = match &own.value {
            Expression::Bool(flag) => Value::Bool(*flag.value()),
            Expression::Number(number) => {
                serde_json::from_str(&number.value().to_string()).unwrap_or_default()
            }
            _ => value,
        };
        (own.key.as_str().to_owned(), value)
    });
    let nested = body.blocks().filter(|block| block.labels.is_empty());
    Settings {
        arguments: arguments.collect(),
        blocks: nested
            .map(|block| (block.ident.as_str().to_owned(), settings(root, &block.body)))
            .collect(),
    }
}
