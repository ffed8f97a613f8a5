//! The edits of requests that would put a finding to the test.

use serde_json::Value;

use super::detect::About;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Correction, Edit, Finding, Place, Severity};
use crate::model::exchange::Side;
use crate::wire::body::patch::{Patch, patch};
use crate::wire::body::pointer;
use crate::wire::signature;
use crate::wire::value;

/// Sends what Terraform wants, in the type that the API has the field in.
pub fn send_wanted(case: &ValueEvidence) -> Option<Correction> {
    let attribute = case.attribute().filter(|attribute| !attribute.sensitive)?;
    let on_wire = case
        .trace
        .returned
        .or(case.trace.sent)
        .map(|seen| seen.field);
    let model = on_wire.unwrap_or(attribute.field);
    let own_name = &attribute.field.name;
    if model.name.unit != own_name.unit || model.name.negated != own_name.negated {
        return None;
    }
    let wanted = attribute.wanted.filter(|wanted| !wanted.is_blank());
    if wanted.is_some_and(|wanted| wanted.values().any(value::is_hidden)) {
        return None;
    }
    let corrected = match wanted {
        Some(wanted) if wanted.is_listed() => wanted.values().cloned().collect(),
        Some(wanted) => in_type_of(wanted.only()?, model),
        None if model.is_listed() => Value::Array(Vec::new()),
        None => match model.only()? {
            Value::Bool(_) => false.into(),
            Value::Number(_) => 0.into(),
            _ => "".into(),
        },
    };
    Some(Correction::Set(corrected))
}

fn in_type_of(wanted: &Value, model: &Field) -> Value {
    let text = value::text(wanted);
    match model.only() {
        Some(Value::String(_)) => text.into(),
        Some(Value::Bool(_) | Value::Number(_)) => {
            serde_json::from_str(&text).unwrap_or_else(|_| wanted.clone())
        }
        _ => wanted.clone(),
    }
}

/// The finding's correction as an edit of its request, if an experiment could make that.
pub fn edit(finding: &Finding, about: About, evidence: &Evidence) -> Option<Edit> {
    let correction = finding
        .correction
        .as_ref()
        .filter(|_| finding.severity > Severity::Note)?;
    let (exchange, at) = finding.marks.iter().find_map(|mark| match &mark.place {
        Place::Body(Side::Request, at) => Some((mark.exchange, at)),
        _ => None,
    })?;
    if let About::Value(value) = about {
        // Such a field's pointer is that of the text around it, or of its first item alone.
        let trace = &evidence.traces[value.trace];
        let fields = [
            trace.sent.map(|seen| seen.field),
            trace.attribute.map(|own| own.field),
        ];
        let is_spread = |field: &Field| field.leaves.len() > 1 && !field.is_listed();
        if fields
            .into_iter()
            .flatten()
            .any(|f| f.origin != Origin::Tree || is_spread(f))
        {
            return None;
        }
    }
    let renamed;
    let step = match correction {
        Correction::Set(value) => Patch::Set(value),
        Correction::Remove => Patch::Remove,
        Correction::Rename(name) => {
            renamed = pointer::child(pointer::split_last(at)?.0, name);
            Patch::Rename(&renamed)
        }
    };
    let request = evidence.run.traffic.exchange(exchange)?.request;
    patch(&request.headers, &request.body, at, step).ok()?;
    let sightings = evidence
        .traces
        .iter()
        .filter_map(|trace| trace.attribute.zip(trace.sent));
    let mut names = sightings.filter(|(attribute, sent)| {
        sent.message.digest.id == exchange
            && sent.field.is_in_body()
            && evidence.is_own_name(attribute.field)
    });
    (!signature::covers_body(&request)).then(|| Edit {
        exchange,
        pointer: at.clone(),
        correction: correction.clone(),
        object_name: names.find_map(|(_, sent)| Some(sent.field.only()?.as_str()?.to_owned())),
    })
}
