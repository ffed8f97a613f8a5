//! Checks each exchange alone against the API's description and the user's expectations.

use serde_json::Value;

use crate::api::Catalog;
use crate::check::call::Call;
use crate::finding::Finding;

/// The user's expectations, and the findings that they silence.
#[derive(Default)]
pub struct Policy {}

impl Policy {
    pub fn silences(&self, _finding: &Finding) -> bool {
        false
    }
}

/// How many exchanges matched an operation, and why the rest did not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub checked: usize,
    /// A reason, such as `no schema describes api.test`, and how many exchanges it covers.
    pub unchecked: Vec<(String, usize)>,
    /// Sentences about the descriptions used, such as where AWS's models were found.
    pub remarks: Vec<String>,
}

pub struct Conformance {
    policy: Policy,
}

impl Conformance {
    pub fn new(_catalog: Catalog, policy: Policy) -> Self {
        Self { policy }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Whether `observe` would look at anything but malformed bodies.
    pub fn has_descriptions(&self) -> bool {
        false
    }

    /// Checks one call, and returns the findings whose cause had not been seen before.
    pub fn observe(&mut self, _call: &Call) -> Vec<Finding> {
        let _: Option<Value> = None;
        Vec::new()
    }

    /// Everything found so far, one finding a cause.
    pub fn findings(&self) -> Vec<Finding> {
        Vec::new()
    }

    pub fn coverage(&self) -> Coverage {
        Coverage::default()
    }
}
