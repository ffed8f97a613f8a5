//! Where Terraform would get a provider from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Locked;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ProviderOrigin {
    /// `terraform init` installed it.
    Locked(Locked),
    /// It is in `dev_overrides`.
    Development { source: String, folder: PathBuf },
    /// It is running already, and this is its entry in the user's own `TF_REATTACH_PROVIDERS`.
    Reattached { source: String, entry: Value },
}

impl ProviderOrigin {
    /// Such as `registry.terraform.io/hashicorp/vault`.
    pub fn source(&self) -> &str {
        match self {
            Self::Locked(Locked { source, .. })
            | Self::Development { source, .. }
            | Self::Reattached { source, .. } => source,
        }
    }

    pub fn version(&self) -> Option<&str> {
        match self {
            Self::Locked(locked) => Some(&locked.version),
            Self::Development { .. } | Self::Reattached { .. } => None,
        }
    }
}

/// A source address with the parts that may be left out.
pub fn full_source(written: &str, program: &str) -> String {
    let registry = match program {
        "tofu" => "registry.opentofu.org",
        _ => "registry.terraform.io",
    };
    let written = written.to_lowercase();
    match written.matches('/').count() {
        0 => format!("{registry}/hashicorp/{written}"),
        1 => format!("{registry}/{written}"),
        _ => written,
    }
}
