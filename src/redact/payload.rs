//! Masking of bodies, in every format that has fields.

use foldhash::HashSet;

use super::secrets::{Reach, UNMISTAKABLE};
use super::{Redactor, names, shapes};
use crate::body::edit::{Editor, Kind, Leaf, Outcome};
use crate::body::{self, Format, json};
use crate::exchange::{Flaw, Headers, Payload, Request};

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
    pub fn of(request: &Request) -> Self {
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

    fn holds(self, leaf: &Leaf) -> bool {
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

impl Redactor {
    /// Returns whether anything was masked.
    pub(super) fn mask_body(
        &mut self,
        headers: &Headers,
        body: &mut Payload,
        store: Store,
    ) -> bool {
        let content = &body.content[..];
        let format = match body.flaw {
            Some(Flaw::Undecodable) => Format::Binary,
            _ => body::sniff(headers, content),
        };
        // UTF-16 starts like JSON or XML, and hides every name and known secret.
        let is_opaque = matches!(format, Format::Binary | Format::Protobuf | Format::Text)
            || (format != Format::Cbor && content.get(1) == Some(&0));
        body.unvouched |= is_opaque && !content.is_empty();
        if store == Store::None && !self.needs_look(content) {
            return false;
        }
        let masked = match self
            .mask_fields(store, |edit| body::edit_as(format, headers, content, edit))
        {
            Outcome::Unreadable if format == Format::Binary => self.secrets.replace_in(content, 0),
            Outcome::Unreadable => {
                body.unvouched |= !content.is_empty();
                self.scrub_flat(content)
            }
            // Binary formats count their bytes, so nothing may be replaced behind their back.
            outcome if format.is_binary() => outcome.edited(),
            outcome => {
                let edited = outcome.edited();
                let in_keys = self
                    .secrets
                    .replace_in(edited.as_deref().unwrap_or(content), UNMISTAKABLE);
                in_keys.or(edited)
            }
        };
        masked.map(|masked| body.content = masked.into()).is_some()
    }

    /// `None` if the text is not JSON after all.
    pub(super) fn mask_embedded(&mut self, text: &[u8]) -> Option<Option<Vec<u8>>> {
        match self.mask_fields(Store::None, |edit| json::edit(text, edit)) {
            Outcome::Unreadable => None,
            outcome => Some(outcome.edited()),
        }
    }

    fn needs_look(&self, content: &[u8]) -> bool {
        // Base64 may hide a telling name; padding gives most of it away.
        let may_be_encoded = || memchr::memchr3(b'\\', b'%', b'=', content).is_some();
        self.secrets.has_named()
            || !(self.extra.names.is_empty() && self.extra.patterns.is_empty())
            || may_be_encoded()
            || shapes::may_hold_secret(content)
            || self.secrets.occur_in(content)
    }

    /// `walk` offers each value of a body to an editor.
    fn mask_fields(&mut self, store: Store, walk: impl Fn(&mut Editor) -> Outcome) -> Outcome {
        let mut labelled = HashSet::default();
        let mut pass = |labelled: &mut HashSet<usize>| {
            let mut announced = None;
            walk(&mut |leaf| {
                let label = leaf.path.last().filter(|_| is_label(leaf));
                labelled.extend(label.map(|step| step.owner));
                let is_announced = announced == Some(depth(leaf));
                announced = announces(leaf, label.is_some());
                if is_announced && !leaf.value.starts_with(b"-") && !leaf.value.starts_with(b"$") {
                    return self.hide(leaf.value, Reach::IfRandom);
                }
                self.mask_leaf(leaf, store, labelled)
            })
        };
        let outcome = pass(&mut labelled);
        // A value may come before its label, and a secret before the field that gives it away.
        if labelled.is_empty() && !matches!(outcome, Outcome::Edited(_)) {
            return outcome;
        }
        pass(&mut labelled)
    }

    fn mask_leaf(
        &mut self,
        leaf: &Leaf,
        store: Store,
        labelled: &HashSet<usize>,
    ) -> Option<Vec<u8>> {
        if store != Store::None && store.holds(leaf) {
            return self.hide(leaf.value, Reach::IfRandom);
        }
        let Some((own, above)) = leaf
            .path
            .split_last()
            .filter(|_| leaf.kind != Kind::Message)
        else {
            return if leaf.kind == Kind::Message {
                None
            } else {
                self.scrub(leaf.value)
            };
        };
        let is_value =
            own.name == "#text" || own.name.ends_with("value") || own.name.ends_with("Value");
        let is_named = |name: &str| self.is_secret(name, leaf.value, leaf.kind);
        let is_secret = is_named(&own.name)
            || (is_value && labelled.contains(&own.owner))
            || (is_value && above.last().is_some_and(|parent| is_named(&parent.name)))
            || above
                .last()
                .is_some_and(|parent| names::is_credential_under(&parent.name, leaf.value))
            || above.iter().any(|step| self.is_users_name(&step.name));
        match leaf.kind {
            _ if is_secret => self.hide(leaf.value, Reach::Everywhere),
            Kind::Number if self.extra.patterns.is_empty() => {
                self.secrets.replace_in(leaf.value, leaf.value.len())
            }
            _ => self.scrub(leaf.value),
        }
    }
}

/// How deep a value stands, and in which object.
type Depth = (usize, Option<usize>);

fn depth(leaf: &Leaf) -> Depth {
    (leaf.path.len(), leaf.path.last().map(|step| step.owner))
}

/// Where the next value is a secret: after `--password` in a list, or in `<p name="password">`.
fn announces(leaf: &Leaf, is_label: bool) -> Option<Depth> {
    match leaf.path {
        [.., element, attribute] if is_label && attribute.name.starts_with('@') => {
            Some((leaf.path.len() - 1, Some(element.owner)))
        }
        _ if leaf.value.starts_with(b"--") => {
            names::is_secret_option(str::from_utf8(leaf.value).ok()?).then(|| depth(leaf))
        }
        _ => None,
    }
}

/// Whether the field says that the `value` beside it is a secret, as `"name": "DB_PASSWORD"` does.
fn is_label(leaf: &Leaf) -> bool {
    let (Some(step), Ok(text)) = (leaf.path.last(), str::from_utf8(leaf.value)) else {
        return false;
    };
    let ends_in = |word: &str| {
        let name = step.name.as_bytes();
        name[name.len().saturating_sub(word.len())..].eq_ignore_ascii_case(word.as_bytes())
    };
    // Azure lists an account's keys as `keyName` and `value`.
    step.name == "keyName"
        || (ends_in("type") && matches!(text, "SecureString" | "securestring" | "secret_text"))
        || ((ends_in("name") || ends_in("key") || ends_in("path")) && names::holds_secret(text, ""))
}
