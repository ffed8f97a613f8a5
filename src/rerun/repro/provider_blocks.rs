//! The root module's provider blocks, with their values as far as they can be worked out.

use std::path::Path;

use hcl_edit::structure::Body;

use crate::rerun::repro::ProviderSettings;
use crate::terraform::sensitive;
use crate::terraform::workspace::{Module, Workspace};

/// Those of the provider with this source address. A file that cannot be read has none.
pub fn read(root: &Path, source: &str) -> Vec<ProviderSettings> {
    let module = Workspace::at(root).root_module();
    let name = local_name(&module, source).unwrap_or(source.rsplit('/').next().unwrap_or_default());
    let blocks = module.blocks("provider").map(|(_, block)| block);
    let own = blocks.filter(|block| block.has_exact_labels(&[name]));
    own.map(|block| settings(root, &block.body)).collect()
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

fn settings(root: &Path, body: &Body) -> ProviderSettings {
    let expressions = Vec::from_iter(body.attributes().map(|own| own.value.clone()));
    let values = sensitive::public_values(root, &expressions);
    let names = body.attributes().map(|own| own.key.as_str().to_owned());
    let nested = body.blocks().filter(|block| block.labels.is_empty());
    ProviderSettings {
        arguments: names.zip(values).collect(),
        blocks: nested
            .map(|block| (block.ident.as_str().to_owned(), settings(root, &block.body)))
            .collect(),
    }
}
