//! What it takes to bring a call about again, beside its values. No check reads it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AttributeSchema, Values};

/// What one instance of a provider was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderSetup {
    /// Its block.
    pub settings: Values,
    pub schema: Vec<AttributeSchema>,
    /// Those that bear its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// Terraform's command, and the options that decide which calls it makes.
    pub command: Vec<String>,
    /// If the call failed: one of its resource types, with the version of that one's schema.
    /// Terraform sets up no provider that has no resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_type: Option<(String, u64)>,
}

/// What the state and the configuration say of a resource, and a call's values do not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preconditions {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tainted: bool,
    /// As they are written, such as `tags["Name"]` or `all`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_changes: Vec<String>,
    /// By JSON Pointer, the types of the dynamic values in `prior`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, Value>,
    /// The one in the state, or the one that an import asks for.
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub identity: Values,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_version: Option<u64>,
    /// The attributes as the state's file had them, if the provider had to upgrade them.
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub stored: Values,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_version: Option<u64>,
    /// The literals in its block, if no call may come to bring its configuration.
    #[serde(skip_serializing_if = "Values::is_absent")]
    pub written: Values,
    /// For those, and for each attribute that is required.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schema: Vec<AttributeSchema>,
}

impl Preconditions {
    /// `None` if it says nothing.
    pub fn if_any(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| self.into())
    }
}
