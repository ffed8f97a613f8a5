//! What a module takes in and gives out: its variables and its outputs.

use hcl_edit::structure::Block;

use super::Follower;
use crate::terraform::hcl;
use crate::terraform::marks::{AttributeOrigin, Parts, Traced};
use crate::terraform::workspace::Input;

impl Follower<'_> {
    pub(super) fn variable(&mut self, call: usize, name: &str, blocks: &[Block]) -> Traced {
        let mut values = match (self.calls[call].caller, self.calls[call].names.last()) {
            (Some(caller), Some(own_name)) => {
                let (all, key) = (
                    self.calls[caller].blocks.clone(),
                    ["module".into(), own_name.clone()],
                );
                Vec::from_iter(
                    all.get(&key[..])
                        .and_then(|calls| self.argument(caller, calls, name)),
                )
            }
            _ => self.given(call, name, blocks),
        };
        if values.is_empty() && (self.uses_defaults || self.calls[call].caller.is_some()) {
            values.extend(self.argument(call, blocks, "default"));
        }
        let is_ephemeral = has_flag(blocks, "ephemeral");
        self.found.stores_every_secret &= !is_ephemeral;
        if !is_ephemeral && !has_flag(blocks, "sensitive") {
            return values.pop().unwrap_or_default();
        }
        // A value that another overrides is a secret all the same.
        values.iter().for_each(|value| self.learn(value));
        Traced::Secret
    }

    /// The values of a variable of a root module. The last counts.
    fn given(&mut self, call: usize, name: &str, blocks: &[Block]) -> Vec<Traced> {
        let written_type = blocks.iter().find_map(|own| own.body.get_attribute("type"));
        let is_text = written_type
            .is_none_or(|own| own.value.to_string().trim().trim_matches('"') == "string");
        let mut values = Vec::new();
        for input in self.inputs.by_variable.get(name).into_iter().flatten() {
            values.push(match input {
                Input::Value(value) => Traced::of_json(value),
                Input::Expression(expression) => self.trace(call, expression),
                Input::Text(text) => match hcl::parse_expression(text) {
                    Some(expression) if !is_text => self.trace(call, &expression),
                    _ => Traced::Known(text.as_str().into()),
                },
            });
        }
        if !self.tests.is_empty() {
            let set = self.set_by_tests(name);
            let is_secret = set.iter().any(Traced::has_secret);
            values.extend(set.into_iter().chain([Traced::secret_if(is_secret)]));
        }
        values
    }

    /// A test's value may come from another run or from the test's own variables, which are not followed.
    fn set_by_tests(&mut self, name: &str) -> Vec<Traced> {
        let mut expressions = Vec::new();
        for file in &self.tests {
            let is_declared = |own: &&Block| own.has_exact_labels(&[name]);
            let declared = Vec::from_iter(file.blocks("variable").filter(is_declared).cloned());
            if file.body().is_err() || has_flag(&declared, "sensitive") {
                return vec![Traced::Secret];
            }
            let in_runs = file
                .blocks("run")
                .flat_map(|run| run.body.get_blocks("variables"));
            let set = file
                .blocks("variables")
                .chain(in_runs)
                .filter_map(|own| own.body.get_attribute(name));
            expressions.extend(set.map(|own| own.value.clone()));
        }
        expressions.iter().map(|own| self.trace(0, own)).collect()
    }

    pub(super) fn output(&mut self, call: usize, blocks: &[Block]) -> Traced {
        let value = self.argument(call, blocks, "value").unwrap_or_default();
        if !has_flag(blocks, "sensitive") && !has_flag(blocks, "ephemeral") {
            return value;
        }
        // A module must declare an output sensitive for any secret in it, which says nothing of the rest.
        if self.calls[call].caller.is_none() || !value.has_secret() {
            self.learn(&value);
        }
        if self.calls[call].caller.is_none() {
            self.mark_origins(&value);
        }
        Traced::Secret
    }

    pub(super) fn learn(&mut self, value: &Traced) {
        self.found
            .values
            .extend(Some(value.to_json()).filter(|known| !known.is_null()));
    }

    /// Terraform hides the value of a sensitive output, so it is hidden where it comes from.
    fn mark_origins(&mut self, value: &Traced) {
        let mut mark = |(block, path): &AttributeOrigin| {
            let marks = path.iter().rev().fold(Traced::Secret, |inner, name| {
                let mut parts = Parts::new(name.parse::<usize>().is_ok());
                parts.add(Some(name), inner);
                parts.into()
            });
            let attributes = &mut self.found.blocks[*block].attributes;
            *attributes = attributes.or(&marks);
        };
        match value {
            Traced::Attribute(origin) => mark(origin),
            Traced::Parts(parts) => {
                parts.origin.iter().for_each(mark);
                parts
                    .named
                    .values()
                    .chain(&parts.others)
                    .for_each(|part| self.mark_origins(part));
            }
            _ => {}
        }
    }
}

/// A flag that is not plainly off counts as set.
fn has_flag(blocks: &[Block], name: &str) -> bool {
    let mut flags = blocks
        .iter()
        .filter_map(|block| block.body.get_attribute(name));
    flags.any(|flag| flag.value.as_bool() != Some(false) && flag.value.as_str() != Some("false"))
}
