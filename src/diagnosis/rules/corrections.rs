//! The edits of requests that would put a finding to the test.

use serde_json::Value;

use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::Origin;
use crate::diagnosis::finding::{Correction, Finding, Place, RequestCorrection, Severity};
use crate::diagnosis::links::Trace;
use crate::model::exchange::Side;
use crate::wire::body::patch::{Patch, patch};
use crate::wire::body::pointer;
use crate::wire::signature;
use crate::wire::value;

/// Sends what Terraform wants, in the type that the API has the field in.
pub fn send_wanted(value: &ValueEvidence) -> Option<Correction> {
    let attribute = value.attribute().filter(|attribute| !attribute.sensitive)?;
    let on_wire = value.trace.returned.or(value.trace.sent);
    let model = on_wire.map_or(attribute.field, |link| link.field);
    let (own, other) = (attribute.field.name(), model.name());
    if own.unit != other.unit || own.negated != other.negated {
        return None;
    }
    Some(Correction::Set(
        match attribute.wanted.filter(|wanted| !wanted.is_blank()) {
            Some(wanted) if wanted.is_hidden() => return None,
            Some(wanted) => in_type_of(&wanted.value, &model.value),
            None => match model.value {
                Value::Array(_) => Value::Array(Vec::new()),
                Value::Bool(_) => false.into(),
                Value::Number(_) => 0.into(),
                _ => "".into(),
            },
        },
    ))
}

fn in_type_of(wanted: &Value, model: &Value) -> Value {
    let text = value::text(wanted);
    match model {
        _ if wanted.is_array() => wanted.clone(),
        Value::String(_) => text.into(),
        Value::Bool(_) | Value::Number(_) => {
            serde_json::from_str(&text).unwrap_or_else(|_| wanted.clone())
        }
        _ => wanted.clone(),
    }
}

/// The finding's correction as an edit of its request, if an experiment could make that.
pub fn edit(
    finding: &Finding,
    trace: Option<&Trace>,
    evidence: &Evidence,
) -> Option<RequestCorrection> {
    let correction = finding
        .correction
        .as_ref()
        .filter(|_| finding.severity > Severity::Note)?;
    let (exchange, at) = finding.marks.iter().find_map(|mark| match &mark.place {
        Place::Body(Side::Request, at) => Some((mark.exchange, at)),
        _ => None,
    })?;
    if let Some(trace) = trace {
        // The pointer of a field within a text is the text's, and a later block has no known place.
        let (sent, own) = (
            trace.sent.map(|link| link.field),
            trace.attribute.map(|own| own.field),
        );
        let is_unplaced =
            sent.is_none() && own.is_some_and(|own| own.rows().any(|row| row.index > 0));
        if is_unplaced
            || sent
                .into_iter()
                .chain(own)
                .any(|field| field.origin != Origin::Tree)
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
    let linked = evidence
        .traces
        .iter()
        .filter_map(|trace| trace.attribute.zip(trace.sent));
    let mut names = linked.filter(|(attribute, sent)| {
        sent.message.digest.id == exchange
            && sent.field.is_in_body()
            && evidence.is_own_name(attribute.field)
    });
    (!signature::covers_body(&request)).then(|| RequestCorrection {
        exchange,
        pointer: at.clone(),
        correction: correction.clone(),
        object_name: names.find_map(|(_, sent)| Some(sent.field.value.as_str()?.to_owned())),
    })
}
