//! The blocks whose values reach a provider: resources, data sources and providers' own.

use hcl_edit::Decorate;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::{Follower, InCall, instances};
use crate::model::resource::{META_ARGUMENTS, Mode};
use crate::terraform::marks::{MarkedBlock, Traced};
use crate::terraform::sensitive::expression::Tracer;

impl Follower<'_> {
    fn arguments(&mut self, call: usize, block: &Block, skipped: &[&str]) -> Traced {
        let mut scope = InCall(self, call);
        let mut tracer = Tracer::new(&mut scope);
        tracer.enter(block);
        tracer.body(&block.body, skipped).into()
    }

    /// A state has neither a provider's settings nor a provisioner's.
    fn note_unstored(&mut self, call: usize, block: &Block, traced: &Traced) {
        // A local value, and a module's variable or output, may have been worked out from a stored one.
        let is_copy = |name: &str| {
            let written = block
                .body
                .get_attribute(name)
                .and_then(|own| own.value.as_traversal());
            written
                .and_then(|own| own.expr.as_variable())
                .is_some_and(|first| match first.as_str() {
                    "local" | "module" => false,
                    "var" => self.calls[call].caller.is_none(),
                    _ => true,
                })
        };
        let mut parts = traced.parts().into_iter().flat_map(|parts| &parts.named);
        let is_stored = parts.all(|(name, part)| !part.has_secret() || is_copy(name));
        self.found.stores_every_secret &= is_stored;
    }

    pub(super) fn add_provider(&mut self, call: usize, blocks: &[Block]) -> Traced {
        for block in blocks {
            let attributes = self.arguments(call, block, &["alias", "for_each", "version"]);
            self.note_unstored(call, block, &attributes);
            self.found.blocks.push(MarkedBlock {
                mode: Mode::Provider,
                type_name: String::new(),
                address: String::new(),
                attributes,
                has_unsure_literals: true,
                ignore_changes: Vec::new(),
            });
        }
        Traced::Public
    }

    /// Notes the block, and returns what a reference to it finds.
    pub(super) fn resource(
        &mut self,
        call: usize,
        (kind, type_name, name): (&str, &str, &str),
        blocks: &[Block],
    ) -> Traced {
        let mode = match kind {
            "resource" => Mode::Managed,
            "data" => Mode::Data,
            _ => Mode::Other,
        };
        let written = blocks
            .iter()
            .map(|block| self.arguments(call, block, &META_ARGUMENTS));
        let attributes = written
            .reduce(|one, other| one.or(&other))
            .unwrap_or_default();
        for provisioner in blocks
            .iter()
            .flat_map(|block| block.body.get_blocks("provisioner"))
        {
            let mut scope = InCall(self, call);
            let mut tracer = Tracer::new(&mut scope);
            blocks.iter().for_each(|block| tracer.enter(block));
            tracer.bind("self", attributes.clone());
            let traced = tracer
                .body(&provisioner.body, &["when", "on_failure", "connection"])
                .into();
            self.note_unstored(call, provisioner, &traced);
        }
        let mut own = attributes.parts().cloned().unwrap_or_default();
        self.found.stores_every_secret &=
            mode != Mode::Other && !own.named.keys().any(|name| name.ends_with("_wo"));

        let modules = self.calls[call]
            .names
            .iter()
            .map(|name| format!("module.{name}."));
        let kind = if mode == Mode::Managed {
            String::new()
        } else {
            format!("{kind}.")
        };
        let ignore_changes = ignored_changes(blocks);
        own.origin = Some((self.found.blocks.len(), Vec::new()));
        own.named.retain(|_, part| part.has_secret());
        self.found.blocks.push(MarkedBlock {
            mode,
            type_name: type_name.to_owned(),
            address: format!("{}{kind}{type_name}.{name}", String::from_iter(modules)),
            has_unsure_literals: blocks.len() > 1 || !ignore_changes.is_empty(),
            ignore_changes,
            attributes: attributes.clone(),
        });
        let by_schema = match type_name {
            _ if mode == Mode::Other || attributes == Traced::Secret => None,
            // Terraform's own two types, which no provider describes.
            "terraform_remote_state" => Some(Traced::Public),
            "terraform_data" => {
                own.named.extend(
                    own.named
                        .get("input")
                        .cloned()
                        .map(|input| ("output".into(), input)),
                );
                Some(Traced::Public)
            }
            _ => (self.schemas)(mode, type_name),
        };
        let Some(by_schema) = by_schema else {
            return Traced::Secret;
        };
        for (name, part) in by_schema.parts().into_iter().flat_map(|parts| &parts.named) {
            own.add(Some(name), part.clone());
        }
        instances(blocks, own.into())
    }
}

/// JSON, and Terraform before 0.12, write each in quotes.
fn ignored_changes(blocks: &[Block]) -> Vec<String> {
    let lifecycles = blocks
        .iter()
        .flat_map(|own| own.body.get_blocks("lifecycle"));
    let lists = lifecycles.filter_map(|own| own.body.get_attribute("ignore_changes"));
    let items = lists.flat_map(|list| match list.value.as_array() {
        Some(items) => items.iter().collect(),
        None => vec![&list.value],
    });
    let written = |item: &Expression| {
        let mut bare = item.clone();
        bare.decor_mut().clear();
        item.as_str()
            .map_or_else(|| bare.to_string(), str::to_owned)
    };
    items.map(written).collect()
}
