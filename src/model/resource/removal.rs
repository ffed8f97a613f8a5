//! What a plan destroys. Terraform decides that by itself, so no call to a provider tells of it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    pub manner: RemovalManner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RemovalManner {
    Replace,
    /// The command is `destroy`, or has `-destroy`.
    Requested,
    /// The object that an unfinished `create_before_destroy` left behind.
    Deposed,
    #[serde(other)]
    Destroy,
}
