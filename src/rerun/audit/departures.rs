//! Where another build of the provider sends something else than the recorded one did, in the same call.
//! The recorded answers were to the old request, so the diagnosis would see no harm.

use std::mem::discriminant;

use serde_json::Value;

use super::answers::last_key;
use super::outcome::{Observation, TypeNotes};
use super::scene::Scene;
use super::trial::{SentFields, sent_fields};
use crate::diagnosis::finding::{Blame, Severity};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::{
    clobbered_value, dropped_value, read_only_field, unrequested_value, wrong_type,
};
use crate::model::exchange::Exchange;
use crate::model::resource::Action;
use crate::wire::value::{self, quote};
use crate::wire::{body, walk};

/// `scene` ends with the call that made the `recorded` exchanges. `replaces` says that an update is
/// known to empty what it leaves out.
pub fn note(recorded: &[Exchange], scene: &Scene, replaces: bool, notes: &mut TypeNotes) {
    let Some(call) = scene
        .calls
        .iter()
        .rfind(|own| own.action != Action::NoOp && !own.configured.is_absent())
    else {
        return;
    };
    let (then, now) = (
        sent_fields(recorded.iter()),
        sent_fields(scene.applied_exchanges()),
    );
    let (configured, returned) = (&call.configured.value, returned_fields(recorded));
    let was_returned =
        |name: &str, held: &Value| returned.iter().any(|(key, own)| key == name && own == held);
    let mut add =
        |rule: Definition, attribute: Option<&str>, message: String, question: Option<String>| {
            if !attribute.is_some_and(|own| notes.has_accused(own)) {
                let finding = rule.finding(Severity::Warning, Blame::Provider, message);
                notes.observations.push(
                    Observation::new(finding, attribute, "departure", scene).asking(question),
                );
            }
        };

    for (request, name, sent) in only_in(&then, &now) {
        if !value::is_distinctive(sent)
            || now.values().any(|own| value::compare(own, sent).is_same())
        {
            continue;
        }
        let mut attributes = configured.as_object().into_iter().flatten();
        if let Some((attribute, _)) = attributes.find(|(_, own)| *own == sent) {
            let message = format!(
                "the provider no longer sends `{attribute} = {}`, which the recording has in {request}",
                quote(sent)
            );
            add(dropped_value::RULE, Some(attribute), message, None);
        } else if call.action == Action::Update && was_returned(&name, sent) {
            let message = format!(
                "an update no longer sends back `{name}`, and {request} empties what it is not sent"
            );
            let question = format!(
                "An update no longer sends back `{name}`. Does {request} empty a field that it is not sent?"
            );
            add(
                clobbered_value::RULE,
                None,
                message,
                (!replaces).then_some(question),
            );
        }
    }
    for (request, name, sent) in only_in(&now, &then) {
        let is_unset = configured.get(&name).is_some_and(Value::is_null);
        let mut defaults = returned
            .iter()
            .filter(|(key, own)| *key == name && !own.is_string() && !value::is_zero(own));
        if let Some((_, default)) = defaults.next_back().filter(|_| {
            is_unset && call.action == Action::Create && !sent.is_null() && value::is_zero(sent)
        }) {
            let message = format!(
                "the provider sends `{name}` as {sent}, which the configuration does not set. Without that, the API chose {default}"
            );
            add(unrequested_value::RULE, Some(&name), message, None);
        } else if configured.get(&name).is_none()
            && !value::is_zero(sent)
            && was_returned(&name, sent)
        {
            let question = format!(
                "The provider now sends back `{name}`, which only answers had in the recording. Does {request} take it?"
            );
            add(
                read_only_field::RULE,
                None,
                format!("the provider sends back `{name}`"),
                Some(question),
            );
        }
    }
    for ((request, at), sent) in &now {
        let is_retyped = |old: &&Value| {
            discriminant(*old) != discriminant(sent)
                && !value::is_hidden(old)
                && value::text(old) == value::text(sent)
        };
        if let Some(old) = then.get(&(request.clone(), at.clone())).filter(is_retyped) {
            let name = last_key(at);
            let question = format!(
                "The provider now sends `{name}` as {}, where the recording has {}. Does {request} take that?",
                quote(sent),
                quote(old)
            );
            add(
                wrong_type::RULE,
                None,
                format!("the provider sends `{name}` in another type"),
                Some(question),
            );
        }
    }
}

/// The request, the name and the value of each field that `others` lack in a request that both have.
fn only_in<'a>(
    own: &'a SentFields,
    others: &'a SentFields,
) -> impl Iterator<Item = (&'a str, String, &'a Value)> {
    let lacking = own.iter().filter(|(field, _)| {
        !others.contains_key(*field) && others.keys().any(|(request, _)| *request == field.0)
    });
    lacking.map(|((request, at), sent)| (&**request, last_key(at), sent))
}

/// Each scalar of the answers, with its name.
fn returned_fields(exchanges: &[Exchange]) -> Vec<(String, Value)> {
    let mut fields = Vec::new();
    for response in exchanges.iter().filter_map(|own| own.response.as_ref()) {
        let tree = body::decode(&response.headers, &response.body)
            .value
            .unwrap_or_default();
        walk::each_leaf(&tree, &mut |name, leaf| {
            fields.push((name.to_owned(), leaf.clone()))
        });
    }
    fields
}
