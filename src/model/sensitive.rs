//! What Terraform hides. It passes none of its marks on to providers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::resource::ResourceChange;

/// What is known before any traffic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sensitive {
    /// Those of sensitive and ephemeral variables, sensitive outputs and `sensitive(...)` calls.
    pub values: Vec<Value>,
    /// From a state or a plan, with its marks.
    pub resources: Vec<ResourceChange>,
    /// A request whose URL and first bytes have every text of one of these lists is about a state.
    pub state_signs: Vec<Vec<String>>,
}
