//! Masking of bodies, in every format that has fields.

use foldhash::HashSet;

use super::objects::SecretFields;
use super::purpose::Purpose;
use super::secrets::{MaskScope, Recall, UNMISTAKABLE};
use super::text::unpacked;
use super::{Redactor, names, shapes};
use crate::model::exchange::{Flaw, Headers, Payload};
use crate::wire::body::edit::{EditOutcome, Editor, Leaf, ScalarKind};
use crate::wire::body::{self, Format, json};

/// The objects of a body in which one field says something of the others.
#[derive(Default)]
struct Siblings {
    /// A name in them says that their `value` is a secret.
    labelled: HashSet<usize>,
    /// They hold a secret under the name that it had in a secret document.
    copies: HashSet<usize>,
}

impl Redactor {
    /// Returns whether anything was masked.
    pub(super) fn mask_body(
        &mut self,
        headers: &Headers,
        body: &mut Payload,
        purpose: &Purpose,
    ) -> bool {
        if purpose.is_state && !body.content.is_empty() {
            let is_pending = body.flaw == Some(Flaw::Pending);
            *body = Payload::missing(
                body.size,
                if is_pending {
                    Flaw::Pending
                } else {
                    Flaw::Omitted
                },
            );
            return true;
        }
        let content = &body.content[..];
        let format = match body.flaw {
            Some(Flaw::Undecodable) => Format::Binary,
            _ => body::sniff(headers, content),
        };
        // UTF-16 starts like JSON or XML, and hides every name and known secret.
        let is_opaque = matches!(format, Format::Binary | Format::Protobuf | Format::Text)
            || (format != Format::Cbor && content.get(1) == Some(&0));
        body.unvouched |= is_opaque && !content.is_empty();
        if let Some(plain) = unpacked(content) {
            let masked = self.hide_packed(content, &plain);
            return masked.map(|masked| body.content = masked.into()).is_some();
        }
        if purpose.is_ordinary() && !self.needs_look(content) {
            return false;
        }
        let masked = match self.mask_fields(purpose, |edit| {
            body::edit_as(format, headers, content, edit)
        }) {
            EditOutcome::Unreadable if format == Format::Binary => {
                self.secrets.replace_in(content, 0)
            }
            EditOutcome::Unreadable if purpose.issues("", content.trim_ascii()) => {
                self.hide(content.trim_ascii(), MaskScope::Everywhere)
            }
            EditOutcome::Unreadable => {
                body.unvouched |= !content.is_empty();
                self.scrub(content)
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

    /// The fields of a request that hold a value which Terraform marks.
    pub(super) fn secret_fields(&self, headers: &Headers, content: &[u8]) -> SecretFields {
        let (format, mut fields) = (body::sniff(headers, content), SecretFields::default());
        for wants_secrets in [true, false] {
            body::edit_as(format, headers, content, &mut |leaf| {
                let (name, value) = (&leaf.path.last()?.name, leaf.value);
                let is_secret = self.secrets.marked(value).is_some()
                    || self.secrets.recall(name, value) == Some(Recall::UnderItsName);
                match (is_secret, wants_secrets) {
                    (true, true) => fields.add_secret(name, value),
                    (false, false) => fields.add_public(name, value),
                    _ => {}
                }
                None
            });
        }
        fields
    }

    /// `None` if the text is not JSON after all.
    pub(super) fn mask_embedded(&mut self, text: &[u8]) -> Option<Option<Vec<u8>>> {
        match self.mask_fields(&Purpose::default(), |edit| json::edit(text, edit)) {
            EditOutcome::Unreadable => None,
            outcome => Some(outcome.edited()),
        }
    }

    fn needs_look(&self, content: &[u8]) -> bool {
        // Base64 may hide a telling name; padding gives most of it away.
        let may_be_encoded = || memchr::memchr3(b'\\', b'%', b'=', content).is_some();
        self.secrets.has_named()
            || self.secrets.has_marked()
            || !(self.extra.names.is_empty() && self.extra.patterns.is_empty())
            || may_be_encoded()
            || shapes::may_hold_secret(content)
            || self.secrets.occur_in(content)
    }

    /// `walk` offers each value of a body to an editor.
    fn mask_fields(
        &mut self,
        purpose: &Purpose,
        walk: impl Fn(&mut Editor) -> EditOutcome,
    ) -> EditOutcome {
        let mut siblings = Siblings::default();
        let mut pass = |siblings: &mut Siblings| {
            let mut announced = None;
            walk(&mut |leaf| {
                let label = leaf.path.last().filter(|_| is_label(leaf));
                siblings.labelled.extend(label.map(|step| step.owner));
                let is_announced = announced == Some(depth(leaf));
                announced = announces(leaf, label.is_some());
                if is_announced && !leaf.value.starts_with(b"-") && !leaf.value.starts_with(b"$") {
                    return self.hide(leaf.value, MaskScope::IfDistinct);
                }
                self.mask_leaf(leaf, purpose, siblings)
            })
        };
        let outcome = pass(&mut siblings);
        // A value may come before its label, and a secret before the field that gives it away.
        if siblings.labelled.is_empty() && !matches!(outcome, EditOutcome::Edited(_)) {
            return outcome;
        }
        pass(&mut siblings)
    }

    fn mask_leaf(
        &mut self,
        leaf: &Leaf,
        purpose: &Purpose,
        siblings: &mut Siblings,
    ) -> Option<Vec<u8>> {
        if purpose.store.holds(leaf) {
            let name = leaf.path.last().map_or("", |step| &step.name);
            return self.hide_part(name, leaf.value, leaf.kind);
        }
        if leaf.kind == ScalarKind::Message {
            return None;
        }
        let Some((own, above)) = leaf.path.split_last() else {
            return self.scrub(leaf.value);
        };
        if let Some(sources) = purpose
            .secret_fields
            .as_ref()
            .and_then(|sent| sent.sources(&own.name, leaf.value))
        {
            // Whether a value that has been met is searched for was settled then.
            let reach = if self.secrets.has_met(leaf.value) {
                MaskScope::Nowhere
            } else {
                MaskScope::IfDistinct
            };
            sources
                .iter()
                .for_each(|source| self.secrets.relate(leaf.value, source));
            return self.hide(leaf.value, reach);
        }
        match self.secrets.recall(&own.name, leaf.value) {
            Some(Recall::UnderItsName) => drop(siblings.copies.insert(own.owner)),
            Some(Recall::InItsDocument) if siblings.copies.contains(&own.owner) => {
                return self.hide(leaf.value, MaskScope::Nowhere);
            }
            _ => {}
        }
        let is_value =
            own.name == "#text" || own.name.ends_with("value") || own.name.ends_with("Value");
        let is_named = |name: &str| self.is_secret(name, leaf.value, leaf.kind);
        let parent = above.last().map_or("", |parent| &parent.name);
        let is_secret = (is_value && (siblings.labelled.contains(&own.owner) || is_named(parent)))
            || names::is_credential_under(parent, leaf.value)
            || (purpose.issues(&own.name, leaf.value) && !(is_value && names::identifies(parent)))
            || above.iter().any(|step| self.is_users_name(&step.name));
        if is_secret && !is_named(&own.name) {
            self.hide_under(parent, leaf.value)
        } else {
            self.mask_field(&own.name, leaf.value, leaf.kind)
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
        || ((ends_in("name") || ends_in("key") || ends_in("path")) && names::labels_secret(text))
}
