//! What a configuration tells Terraform to hide. Terraform passes none of it on to providers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::resource::{Mode, ResourceChange};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sensitive {
    /// Those of sensitive and ephemeral variables, sensitive outputs and `sensitive(...)` calls.
    pub values: Vec<Value>,
    pub attributes: Vec<SensitiveAttribute>,
    /// A sentence for each file that may hold more, and could not be read.
    pub warnings: Vec<String>,
}

/// An attribute that is set from a sensitive value which no search would find: one that is too
/// short, is typed at a prompt, or has been through a function such as `upper`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SensitiveAttribute {
    pub mode: Mode,
    pub type_name: String,
    /// Names and keys from the resource's root, without list indexes.
    pub path: Vec<String>,
    /// Its text, if the configuration gives that away.
    pub value: Option<String>,
    /// The strings that the block sets literally. A call to a provider has no address, so these
    /// tell it from the other blocks of its type.
    pub literals: Vec<(String, String)>,
}

impl SensitiveAttribute {
    pub fn belongs_to(&self, change: &ResourceChange) -> bool {
        let is_described_by = |values: &Value| {
            let is_set = |(name, text): &(String, String)| values[name] == **text;
            values.is_object() && self.literals.iter().all(is_set)
        };
        let steps = [&change.configured, &change.prior, &change.new];
        self.mode == change.mode
            && self.type_name == change.type_name
            && steps.iter().any(|step| is_described_by(&step.value))
    }
}
