//! Calls whose purpose says that a value is a secret, whatever it is called.

use std::sync::Arc;

use super::objects::SecretFields;
use super::{looks, names};
use crate::model::exchange::Request;
use crate::wire::body::edit::Leaf;

#[derive(Clone, Default, PartialEq)]
pub struct Purpose {
    pub store: Store,
    /// The path of a call whose answer hands out a credential.
    issuer: Option<String>,
    /// It carries a Terraform state, which is not kept.
    pub is_state: bool,
    /// For an answer: the fields of its object that were sent a secret.
    pub secret_fields: Option<Arc<SecretFields>>,
    /// The path of the request that sent them, if it is this call's.
    pub written_path: Option<String>,
}

impl Purpose {
    pub fn of_request(request: &Request) -> Self {
        Self {
            store: Store::of(request),
            ..Self::default()
        }
    }

    pub fn of_answer_to(request: &Request) -> Self {
        let path = request.url.path();
        // The last part may be the credential's id, or a verb such as `regenerate`.
        let parts = path.rsplit('/').filter(|part| !part.is_empty()).take(2);
        let mut parts = parts.chain(request.operation.as_deref());
        Self {
            store: Store::of(request),
            issuer: parts.any(names::is_about_credentials).then(|| path.into()),
            ..Self::default()
        }
    }

    pub fn is_ordinary(&self) -> bool {
        *self == Self::default()
    }

    /// Whether this is the credential that the call hands out.
    pub fn issues(&self, name: &str, value: &[u8]) -> bool {
        let Some(path) = &self.issuer else {
            return false;
        };
        // Most UUIDs are ids, but some APIs use them as keys.
        let may_be_uuid = || name == "value" || name.eq_ignore_ascii_case("key");
        looks::is_random(value)
            && !names::identifies(name)
            && (!looks::is_uuid(value) || may_be_uuid())
            && memchr::memmem::find(path.as_bytes(), value).is_none()
    }
}

/// An API that stores secrets under names of the user's choosing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Store {
    #[default]
    None,
    /// Vault's versioned key-value engine.
    Vault,
    Kubernetes,
    /// Azure's Key Vault and Google's Secret Manager.
    Cloud,
}

impl Store {
    fn of(request: &Request) -> Self {
        let path = request.url.path();
        let is_vault = || {
            request
                .headers
                .iter()
                .any(|(n, _)| names::squeezed(n).starts_with("xvault"))
        };
        if path.contains("/api/v1/") && path.contains("/secrets") {
            Self::Kubernetes
        } else if (path.contains("/data/") || path.contains("/cubbyhole/")) && is_vault() {
            Self::Vault
        } else if path.contains("/secrets/") {
            Self::Cloud
        } else {
            Self::None
        }
    }

    pub fn holds(self, leaf: &Leaf) -> bool {
        if self == Self::None {
            return false;
        }
        let path: Vec<&str> = leaf.path.iter().map(|step| &*step.name).collect();
        match (self, &path[..]) {
            (Self::Vault, ["data", "metadata" | "custom_metadata", _, ..]) => false,
            (Self::Vault, ["data", "created_time" | "deletion_time" | "version"]) => false,
            (Self::Vault, ["data", _, ..]) | (Self::Cloud, ["value"] | ["payload", "data"]) => true,
            // A JSON Patch's value is whatever its path leads to.
            (Self::Kubernetes, [.., "data" | "stringData", _] | ["value"]) => true,
            _ => false,
        }
    }
}
