//! Plans and states, as `terraform show -json` prints them.

use crate::resource::{Provider, ResourceChange};

/// A file's name, for messages, and its bytes.
pub struct Source<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub struct Facts {
    /// With their sensitive values marked, but not yet masked.
    pub changes: Vec<ResourceChange>,
    pub providers: Vec<Provider>,
    /// Sensitive values that belong to no resource, such as variables.
    pub secrets: Vec<String>,
}

pub fn read(_plan: Option<Source>, _state: Option<Source>) -> anyhow::Result<Facts> {
    Ok(Facts::default())
}
