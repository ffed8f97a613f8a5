//! One value with all that is known of its call.

use super::Evidence;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::history::Past;
use crate::diagnosis::links::symptom::{Symptom, difference};
use crate::diagnosis::links::{Link, Trace};
use crate::diagnosis::vocabulary::MERGED_MAPS;
use crate::model::resource::Mode;
use crate::model::resource::PastOutcome;
use crate::wire::body::pointer;
use crate::wire::value::tree::Scalar;
use crate::wire::value::{self, Comparison, Fingerprint, Respelling, fingerprint, name};

/// One value's trace, in the setting of its call.
#[derive(Clone, Copy)]
pub struct ValueEvidence<'a> {
    pub of: &'a Evidence<'a>,
    pub trace: &'a Trace<'a>,
}

impl<'a> ValueEvidence<'a> {
    pub fn attribute(&self) -> Option<Attribute<'a>> {
        self.trace.attribute
    }

    /// For a field with no attribute: one that may have been sent as a namesake with this value.
    pub fn likely_attribute(&self) -> Option<Attribute<'a>> {
        let sent = self.trace.sent.filter(|sent| !sent.field.is_zero())?;
        let is_twin = |other: Link| {
            other.comparison.is_same()
                && other.field.name().text == sent.field.name().text
                && other.field.is_written_like(sent.field)
        };
        let mut twins = self
            .of
            .traces
            .iter()
            .filter(|other| other.is_configured() && other.sent.is_some_and(is_twin));
        twins.next()?.attribute
    }

    pub fn symptom(&self) -> Option<Symptom> {
        self.attribute()?.symptom
    }

    pub fn is_lost(&self) -> bool {
        self.attribute()
            .is_some_and(|attribute| attribute.is_lost())
    }

    /// Terraform refuses the apply's result over it.
    pub fn is_inconsistent(&self) -> bool {
        self.is_applied()
            && self.symptom().is_some()
            && self.of.call.is_some_and(|call| call.change.strict)
    }

    /// The link to a request, unless it is a guess.
    pub fn sent(&self) -> Option<Link<'a>> {
        self.trace.sent.filter(Link::is_sure)
    }

    /// The link to an answer, unless it is a guess.
    pub fn returned(&self) -> Option<Link<'a>> {
        self.trace.returned.filter(Link::is_sure)
    }

    /// The API has what Terraform wants.
    pub fn has_arrived(&self) -> bool {
        let wanted = self.attribute().and_then(|attribute| attribute.wanted);
        wanted
            .zip(self.returned())
            .is_some_and(|(wanted, link)| wanted.compare(link.field).is_same())
    }

    /// The answer to an update may show the object as it still was, and a later read corrects it.
    pub fn is_outdated(&self, link: &Link) -> bool {
        let answer = link.message.digest;
        let is_later = |read: &Message| {
            read.whole && read.digest.id > answer.id && read.digest.place == answer.place
        };
        answer.place.is_some() && self.of.traffic.reads.iter().any(is_later)
    }

    /// Terraform asked the provider to create or change the resource.
    pub fn is_applied(&self) -> bool {
        self.of.call.is_some_and(ResourceCall::is_applied)
    }

    /// It is about a refresh or a plan, and no apply.
    pub fn is_review(&self) -> bool {
        self.of.call.is_some_and(|call| call.role == Role::Review)
    }

    /// The attribute, if a plan changes it.
    pub fn planned_change(&self) -> Option<Attribute<'a>> {
        self.attribute()
            .filter(|attribute| self.is_review() && attribute.symptom.is_some())
    }

    /// The state was as the plan wants it until the refresh, so nobody has edited the configuration.
    pub fn is_changed_by_refresh(&self) -> bool {
        self.planned_change().is_some_and(|attribute| {
            let before = difference(attribute.wanted, attribute.prior);
            let was_as_wanted = matches!(
                before,
                Comparison::Same | Comparison::Respelled(Respelling::Emptiness)
            );
            !attribute.unknown
                && was_as_wanted
                && difference(attribute.prior, attribute.stored) != Comparison::Same
        })
    }

    /// What this run, or one that it remembers, shows of the value that a plan changes.
    pub fn past(&self) -> Option<Past> {
        let (call, attribute) = (self.of.call?, self.planned_change()?);
        let only_read = self
            .of
            .traffic
            .reads
            .first()
            .filter(|read| read.whole && self.of.traffic.reads.len() == 1);
        let in_run =
            self.of
                .run
                .history
                .borrow()
                .past(call, self.trace, self.of.own_read().or(only_read));
        in_run.or_else(|| {
            let own = call
                .change
                .remembered
                .iter()
                .find(|own| *own.attribute == *attribute.field.pointer)?;
            Some(Past {
                outcome: own.outcome,
                time: own.time,
                request: None,
                by: own.by.clone(),
            })
        })
    }

    /// The last apply had the configuration that the plan has now.
    pub fn was_applied_before(&self) -> bool {
        self.past()
            .is_some_and(|past| past.outcome != PastOutcome::Imported && past.by.is_none())
    }

    /// The state was imported, and nothing has been applied since.
    pub fn is_imported(&self) -> bool {
        self.of.call.is_some_and(ResourceCall::is_import)
            || self
                .past()
                .is_some_and(|past| past.outcome == PastOutcome::Imported)
    }

    /// The update changes the attribute, and the exchange has the new value where the refresh had the old: in the URL.
    pub fn is_new_address_in(&self, digest: &Digest) -> bool {
        let (run, refresh) = (self.of.run, self.of.call.and_then(|call| call.refresh));
        let changed = self
            .attribute()
            .filter(|own| own.configured && own.changes());
        let Some(((prior, wanted), refresh)) = changed
            .and_then(|own| own.prior.zip(own.wanted))
            .zip(refresh)
        else {
            return false;
        };
        let [old, new] = [prior, wanted].map(|own| value::text(&own.value));
        prior.is_distinctive()
            && run.has_in_path(digest, &new)
            && !run.has_in_path(digest, &old)
            && run.owned[refresh]
                .iter()
                .any(|read| run.has_in_path(read, &old) && !run.has_in_path(read, &new))
    }

    /// Terraform has fixed an attribute's name and type, except within a JSON text, a map or a dynamic value.
    pub fn is_named_by_user(&self) -> bool {
        self.attribute().is_some_and(|Attribute { field, .. }| {
            let is_map_key = pointer::split_last(&field.pointer).is_some_and(|(above, key)| {
                // In a `key` and `value` block, the name is the value of `key`.
                key != field.name().text
                    || pointer::split_last(above)
                        .is_some_and(|(_, parent)| parent.parse::<usize>().is_err())
            });
            field.origin == Origin::Embedded || is_map_key
        })
    }

    /// The resource's block does not set it, and the provider's does: a default tag, or a setting with this name and value.
    pub fn is_inherited(&self) -> bool {
        let (Some(call), Some(attribute)) =
            (self.of.call, self.attribute().filter(|own| !own.configured))
        else {
            return false;
        };
        let field = attribute.field;
        // A provider plans the union of the two maps in an attribute of its own.
        let is_default_tag = attribute.changes()
            && self.is_named_by_user()
            && field
                .parents()
                .next()
                .is_some_and(|map| name::ends_with(&map.text, MERGED_MAPS));
        let is_in_block = |wanted: &Field| {
            let setting = Scalar {
                key: &field.name().text,
                value: &wanted.value,
                depth: 1,
            }
            .named_fingerprint();
            self.of.run.configurers(setting).any(|block| {
                block.change.mode == Mode::Provider && block.instance() == call.instance()
            })
        };
        is_default_tag
            || attribute
                .wanted
                .is_some_and(|wanted| !wanted.is_zero() && is_in_block(wanted))
    }

    /// The other resource whose configuration has what the API held before the write.
    pub fn other_setter(&self) -> Option<&'a ResourceCall<'a>> {
        let (call, run, before) = (self.of.call?, self.of.run, self.trace.earlier?.field);
        let scalar = Scalar {
            key: &before.name().text,
            value: before.items().first()?,
            depth: 1,
        };
        run.configurers(scalar.named_fingerprint())
            .find(|other| other.resource != call.resource && run.refers_to(other, call))
    }

    pub fn has_state(&self) -> bool {
        self.of
            .call
            .is_some_and(|call| !call.change.new.is_absent())
    }

    /// Whether the API's refusal, or a schema's objection to the refused call, names the field.
    pub fn is_objected_to(&self, field: &Field) -> bool {
        let names_it = |breach: &&Finding| {
            let key = breach.pointer.as_deref().and_then(pointer::split_last);
            breach.severity == Severity::Error
                && key.is_some_and(|(_, key)| name::key(&key) == field.name().key())
        };
        let objection = self.of.objection();
        objection.is_some_and(|problem| {
            problem.names(&field.name().text) || self.of.breaches.iter().any(names_it)
        })
    }

    /// The attribute's dotted path, or else the field's name.
    pub fn name(&self) -> String {
        self.attribute()
            .map_or_else(|| self.sent_name().to_owned(), |attribute| attribute.name())
    }

    pub fn sent_name(&self) -> &'a str {
        self.trace.sent.map_or("", |link| &link.field.name().text)
    }

    /// The same for all that is below one attribute or block of one `resource` block.
    pub fn top_cause(&self) -> Option<Fingerprint> {
        Some(fingerprint((
            self.of.call?.block(),
            &self.attribute()?.field.top().text,
        )))
    }

    /// A field's value on one line, unless it is sensitive.
    pub fn show(&self, field: impl Into<Option<&'a Field>>) -> String {
        field
            .into()
            .map_or_else(|| "null".to_owned(), |field| self.trace.show(field))
    }

    pub fn show_written(&self) -> String {
        self.show(self.attribute().and_then(|attribute| attribute.written))
    }

    pub fn show_wanted(&self) -> String {
        self.show(self.attribute().and_then(|attribute| attribute.wanted))
    }

    pub fn show_sent(&self) -> String {
        self.show(self.trace.sent.map(|link| link.field))
    }

    pub fn show_returned(&self) -> String {
        self.show(self.trace.returned.map(|link| link.field))
    }

    pub fn show_stored(&self) -> String {
        self.show(self.attribute().and_then(|attribute| attribute.stored))
    }
}
