//! What Terraform configured, planned and stored for one resource, whether that came from a plan
//! file or from the plugin protocol.

mod combine;
mod memory;
mod removal;
mod rerun;
mod shared;
mod source;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use combine::combine;
pub use memory::{PastOutcome, Remembered};
pub use removal::{Removal, RemovalManner};
pub use rerun::{Preconditions, ProviderSetup};
pub use shared::Shared;
pub use source::{ProviderCall, Source};

/// Terraform reads these itself, so no provider has them. Some can run a command.
pub const META_ARGUMENTS: [&str; 7] = [
    "connection",
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "provider",
    "provisioner",
];

/// One resource's change in a plan, or one call from Terraform to the provider about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceChange {
    /// Exact, or absent: never a guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(rename = "type")]
    pub type_name: String,
    pub mode: Mode,
    /// The provider's source address, such as `registry.terraform.io/hashicorp/vault`.
    pub provider: String,
    pub phase: Phase,
    pub action: Action,
    /// What the user wrote. An attribute that is null or absent here was not set.
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub configured: Shared<Values>,
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub prior: Shared<Values>,
    /// The configuration with the provider's defaults filled in.
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub planned: Shared<Values>,
    /// The state afterwards.
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub new: Shared<Values>,
    /// The provider's schema for the attributes that matter here; empty from a plan file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schema: Shared<Vec<AttributeSchema>>,
    /// The version of that schema, which a state has to name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// JSON Pointers to the attributes whose change replaces the resource.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub forces_replacement: BTreeSet<String>,
    /// Terraform refuses a result that differs from the plan. It lets providers on the old SDK off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// A state was given beside the plan, and lacks this resource.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub missing_from_state: bool,
    /// The folder that Terraform worked in, from the run's own. Known only to the plugin tap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Of a plan: what earlier recordings show of the attributes that it changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remembered: Vec<Remembered>,
    /// Of a call with the provider's block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Box<ProviderSetup>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preconditions: Option<Box<Preconditions>>,
    #[serde(flatten)]
    pub source: Source,
}

impl ResourceChange {
    pub fn call(&self) -> Option<&ProviderCall> {
        match &self.source {
            Source::Tap(call) => Some(call),
            Source::Plan | Source::Log(_) => None,
        }
    }

    pub fn call_mut(&mut self) -> Option<&mut ProviderCall> {
        match &mut self.source {
            Source::Tap(call) => Some(call),
            Source::Plan | Source::Log(_) => None,
        }
    }

    pub fn is_same_call(&self, other: &Self) -> bool {
        let calls = self.call().zip(other.call());
        calls.is_some_and(|(own, other)| {
            own.started == other.started && own.instance == other.instance
        })
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.error)
    }

    /// Whether a change at the pointer replaces the resource.
    pub fn is_replaced_over(&self, pointer: &str) -> bool {
        touches(&self.forces_replacement, pointer)
    }

    /// Whether the collection at these names, without indexes, is known to be a set.
    pub fn is_set(&self, names: &[&str]) -> bool {
        let declared = (1..=names.len()).rev().find_map(|count| {
            let path = names[..count].join(".");
            let attribute = self.schema.iter().find(|own| own.path == path)?;
            Some((attribute.value_type.as_ref()?, &names[count..]))
        });
        let Some((mut value_type, members)) = declared else {
            return false;
        };
        for member in members {
            while matches!(value_type[0].as_str(), Some("list" | "set")) {
                value_type = &value_type[1];
            }
            value_type = match value_type[0] == "map" {
                true => &value_type[1],
                false => &value_type[1][member],
            };
        }
        value_type[0] == "set"
    }

    /// Whether the schema is known to let only the provider set the attribute.
    pub fn is_computed_only(&self, path: &str) -> bool {
        self.schema
            .iter()
            .any(|own| own.path == path && own.computed && !own.optional)
    }

    pub fn id(&self) -> Option<&str> {
        [&self.new, &self.prior]
            .into_iter()
            .find_map(|values| values.value.get("id")?.as_str())
    }

    /// The address, or else the type and id.
    pub fn label(&self) -> String {
        if let Some(address) = &self.address {
            return address.clone();
        }
        match self.id() {
            Some(id) => format!("{} (id {id})", self.type_name),
            None if self.mode == Mode::Provider => format!("provider[\"{}\"]", self.provider),
            None if self.type_name.is_empty() => "(not named)".into(),
            None => self.type_name.clone(),
        }
    }
}

/// A resource's attributes at one step. Marks are JSON Pointers and cover all that is below them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    /// An object, or null where the step does not exist. Unknown values are null.
    pub value: Value,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unknown: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub sensitive: BTreeSet<String>,
}

impl Values {
    pub fn is_absent(&self) -> bool {
        self.value.is_null() && self.unknown.is_empty()
    }

    pub fn is_unknown(&self, pointer: &str) -> bool {
        covers(&self.unknown, pointer)
    }

    pub fn is_sensitive(&self, pointer: &str) -> bool {
        covers(&self.sensitive, pointer)
    }

    /// The value at the pointer is unknown, or a part of it is.
    pub fn has_unknown(&self, pointer: &str) -> bool {
        touches(&self.unknown, pointer)
    }

    pub fn has_sensitive(&self, pointer: &str) -> bool {
        touches(&self.sensitive, pointer)
    }
}

/// Whether a mark is at the pointer, above it or below it.
fn touches(marks: &BTreeSet<String>, pointer: &str) -> bool {
    let is_below = || {
        let start = format!("{pointer}/");
        let mut later = marks.range::<String, _>(&start..);
        later.next().is_some_and(|mark| mark.starts_with(&start))
    };
    !marks.is_empty() && (covers(marks, pointer) || is_below())
}

fn covers(marks: &BTreeSet<String>, pointer: &str) -> bool {
    let mut ancestors = pointer.match_indices('/').map(|(end, _)| &pointer[..end]);
    !marks.is_empty()
        && (marks.contains(pointer) || ancestors.any(|ancestor| marks.contains(ancestor)))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Managed,
    Data,
    /// The provider block itself.
    Provider,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Schema,
    Validate,
    Configure,
    Import,
    Read,
    Plan,
    #[default]
    Apply,
    Move,
    Identity,
    Generate,
    Renew,
    Close,
    List,
    Function,
    Invoke,
    /// From the tap, the upgrade of a state. From a log, any step that it does not name.
    #[serde(other)]
    Other,
}

impl Phase {
    /// Whether a call of this kind is worth recording only if it fails.
    pub fn matters_only_if_failed(self) -> bool {
        !matches!(
            self,
            Self::Configure | Self::Import | Self::Read | Self::Plan | Self::Apply
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Create,
    Read,
    Update,
    Replace,
    Delete,
    #[default]
    #[serde(other)]
    NoOp,
}

impl Action {
    /// What takes a resource from one state to the other, either of which may be null.
    pub fn between(before: &Value, after: &Value) -> Self {
        match (before.is_null(), after.is_null()) {
            (true, true) => Self::NoOp,
            (true, false) => Self::Create,
            (false, true) => Self::Delete,
            (false, false) => Self::Update,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read | Self::NoOp => "read",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }
}

/// What a provider's schema says of an attribute or a block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AttributeSchema {
    /// Names from the resource's root joined by dots, without indexes or keys.
    pub path: String,
    /// As Terraform writes it: `"number"`, `["set", "string"]`. Of a block, or of an attribute with
    /// attributes of its own, only how it is nested: `["list"]`, `["set"]`, `["map"]` or `["object"]`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub value_type: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub computed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub write_only: bool,
}

impl AttributeSchema {
    /// Terraform demands one of these three flags of every attribute, and a block has none.
    pub fn is_block(&self) -> bool {
        self.value_type.is_some() && !(self.required || self.optional || self.computed)
    }
}

/// An error or warning that the provider returned to Terraform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    pub error: bool,
    pub summary: String,
    pub detail: String,
    /// A JSON Pointer into the resource's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
}

impl Diagnostic {
    pub fn error(summary: &str, detail: String) -> Self {
        Self {
            error: true,
            summary: summary.into(),
            detail,
            pointer: None,
        }
    }

    /// The summary of one that tfwire adds, for a call that the provider never answered.
    pub const UNANSWERED: &str = "The provider did not answer";
    /// The details of that. Any other is the error that the provider gave to gRPC in place of an answer.
    pub const HUNG_UP: &str = "Its connection to Terraform closed.";
    pub const CANCELED: &str = "The call was canceled.";
    /// Likewise for a call during which the provider panicked. The detail is Go's whole trace.
    pub const CRASHED: &str = "The provider crashed";
    /// Likewise, though no error, for a call that was in flight when Terraform asked the provider to stop.
    pub const INTERRUPTED: &str = "Terraform was interrupted";

    /// The provider lives on, and gave up on the call without a diagnostic.
    pub fn is_grpc_error(&self) -> bool {
        self.summary == Self::UNANSWERED
            && !["", Self::HUNG_UP, Self::CANCELED].contains(&&*self.detail)
    }

    /// The summary and the detail, cut short if they are long.
    pub fn on_one_line(&self) -> String {
        const LIMIT: usize = 600;
        let separator = if self.detail.is_empty() { "" } else { ": " };
        let summary = if self.is_grpc_error() {
            "Plugin error"
        } else {
            self.summary.trim_end()
        };
        let said = format!("{summary}{separator}{}", self.detail);
        let words: Vec<_> = said.split_whitespace().collect();
        words.join(" ").chars().take(LIMIT).collect()
    }
}

/// A provider that took part in the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terraform_version: Option<String>,
    /// Where Terraform worked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

/// A resource's name in a run with several units, such as `prod/db:aws_db_instance.main`.
pub fn in_unit(unit: Option<&str>, address: &str) -> String {
    match unit {
        Some(unit) => format!("{unit}:{address}"),
        None => address.to_owned(),
    }
}

pub fn has_several_units<'a>(changes: impl IntoIterator<Item = &'a ResourceChange>) -> bool {
    let mut units = changes
        .into_iter()
        .filter_map(|change| change.unit.as_ref());
    units
        .next()
        .is_some_and(|first| units.any(|other| other != first))
}

/// `module.a["x"].b.c[0]` as `module.a.b.c`.
pub fn without_keys(address: &str) -> String {
    let (mut in_key, mut quoted, mut escaped) = (false, false, false);
    let is_outside = |&character: &char| {
        let was_in_key = in_key;
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = quoted,
            '"' => quoted = !quoted,
            '[' | ']' if !quoted => in_key = character == '[',
            _ => {}
        }
        !was_in_key && !in_key
    };
    address.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_set_is_known_by_its_own_type_or_by_that_of_an_attribute_above_it() {
        let route = json!(["object", {"hops": ["list", "string"], "zones": ["set", "string"]}]);
        let change: ResourceChange = serde_json::from_value(json!({"schema": [
            {"path": "rule", "type": ["set"]},
            {"path": "rule.ports", "type": ["list", "number"]},
            {"path": "rule.hosts", "type": ["set", "string"]},
            {"path": "routes", "type": ["list", route]},
            {"path": "by_name", "type": ["map", route]},
            {"path": "untyped"},
        ]}))
        .unwrap();
        let is_set = |path: &str| change.is_set(&Vec::from_iter(path.split('.')));
        for path in ["rule", "rule.hosts", "routes.zones", "by_name.a.zones"] {
            assert!(is_set(path), "{path}");
        }
        for path in [
            "rule.ports",
            "rule.other",
            "routes",
            "routes.hops",
            "by_name.zones",
            "untyped",
            "other",
        ] {
            assert!(!is_set(path), "{path}");
        }
    }
}
