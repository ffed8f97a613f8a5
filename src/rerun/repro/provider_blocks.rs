//! The root module's provider blocks, with their values as far as they can be worked out.

use std::path::Path;

use hcl_edit::structure::Body;
use serde_json::{Map, Value, json};

use crate::model::resource::{AttributeSchema, ProviderSetup};
use crate::terraform::sensitive;
use crate::terraform::workspace::{Module, Workspace};

/// Those of the provider with this source address. A file that cannot be read has none.
pub fn read(root: &Path, source: &str) -> Vec<ProviderSetup> {
    let module = Workspace::at(root).root_module();
    let name = local_name(&module, source).unwrap_or(source.rsplit('/').next().unwrap_or_default());
    let blocks = module.blocks("provider").map(|(_, block)| block);
    let own = blocks.filter(|block| block.has_exact_labels(&[name]));
    let setup = |body| {
        let mut setup = ProviderSetup::default();
        setup.settings.value = settings(root, body, "", &mut setup.schema);
        setup
    };
    own.map(|block| setup(&block.body)).collect()
}

fn local_name<'a>(module: &'a Module, source: &str) -> Option<&'a str> {
    let blocks = module.blocks("terraform");
    let required = blocks.flat_map(|(_, block)| block.body.get_blocks("required_providers"));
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

/// A value that is sensitive, or that only Terraform could work out, is null.
fn settings(root: &Path, body: &Body, prefix: &str, schema: &mut Vec<AttributeSchema>) -> Value {
    let is_setting =
        |name: &str| !prefix.is_empty() || !matches!(name, "alias" | "for_each" | "version");
    let attributes = Vec::from_iter(body.attributes().filter(|own| is_setting(&own.key)));
    let expressions = Vec::from_iter(attributes.iter().map(|own| own.value.clone()));
    let mut settings = Map::new();
    for (attribute, mut value) in attributes
        .iter()
        .zip(sensitive::public_values(root, &expressions))
    {
        let name = attribute.key.as_str();
        if value.is_string() && crate::mask::labels_secret(name) {
            value.take();
        }
        settings.insert(name.to_owned(), value);
        schema.push(AttributeSchema {
            path: format!("{prefix}{name}"),
            optional: true,
            ..AttributeSchema::default()
        });
    }
    for block in body.blocks().filter(|block| block.labels.is_empty()) {
        let path = format!("{prefix}{}", block.ident.as_str());
        let nested = self::settings(root, &block.body, &format!("{path}."), schema);
        if let Value::Array(blocks) = settings.entry(block.ident.as_str()).or_insert(json!([])) {
            blocks.push(nested);
        }
        schema.push(AttributeSchema {
            path,
            value_type: Some(json!(["list"])),
            ..AttributeSchema::default()
        });
    }
    settings.into()
}
