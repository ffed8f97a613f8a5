//! Stands in for the API: the recorded answers, with what has been written since put into them.
//!
//! It keeps what an update leaves out. Whether the real API does is for its callers to weigh.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::answers::{AnswerField, LifeStage, RecordedAnswer, RecordedAnswers, flatten, written};
use super::values::zero_like;
use crate::model::exchange::{Headers, Payload, Request, Response};
use crate::rerun::replay::Call;
use crate::wire::body::patch::{Patch, patch};
use crate::wire::body::{checksum, pointer};
use crate::wire::duration;
use crate::wire::value;

/// The state of the one object that a trial is about.
#[derive(Clone, Default)]
pub struct MockObject {
    /// Where it differs from the recorded one. `None` removes the field.
    pub edits: IndexMap<AnswerField, Option<Value>>,
    /// Those among the edits that add a field which no recorded answer has.
    pub invented: BTreeSet<AnswerField>,
    pub may_invent: bool,
    /// A text in the object's URL, and the recorded one that it stands for.
    pub alias: Option<(String, String)>,
    /// The create is over.
    pub exists: bool,
    has_written: bool,
    goes_by_alias: bool,
    /// It answered a write that no recording has.
    pub has_improvised: bool,
    /// It put a value where the recording shows none, and so no type.
    pub has_filled_null: bool,
    /// The answers that it has given, by index.
    pub served: BTreeSet<usize>,
}

impl MockObject {
    /// `None` for a request on none of the object's recorded routes.
    pub fn answer(&mut self, call: &Call, recorded: &RecordedAnswers) -> Option<Response> {
        let call = self.without_alias(call);
        let index = self.route(&call, recorded)?;
        let answer = &recorded.all[index];
        self.served.insert(index);
        if !call.is_read() && answer.succeeded() {
            self.write(&call, Some(answer), recorded);
            // A recorded update that returned the object returned it as it was then.
            if let Some(read) = recorded
                .own_read()
                .filter(|_| answer.stage == LifeStage::Updated)
                && is_shaped_alike(&answer.tree, &recorded.all[read].tree)
            {
                let status = answer.exchange.status()?;
                return Some(Response {
                    status,
                    ..self.render(read, recorded)?
                });
            }
        }
        self.render(index, recorded)
    }

    /// For a write that was never recorded: the object, or an empty success.
    pub fn improvise(
        &mut self,
        request: &Request,
        call: &Call,
        recorded: &RecordedAnswers,
    ) -> Response {
        self.has_improvised = true;
        self.write(call, None, recorded);
        let read = recorded.own_read().filter(|_| request.method != "DELETE");
        read.and_then(|read| self.render(read, recorded))
            .unwrap_or(Response {
                status: 204,
                ..Response::default()
            })
    }

    pub fn held<'a>(&'a self, field: &AnswerField, recorded: &'a RecordedAnswers) -> &'a Value {
        match self.edits.get(field) {
            Some(edit) => edit.as_ref().unwrap_or(&Value::Null),
            None => recorded.recorded(field),
        }
    }

    fn without_alias(&mut self, call: &Call) -> Call {
        let mut call = call.clone();
        if let Some((live, recorded)) = self
            .alias
            .as_ref()
            .filter(|(live, _)| call.part("path").contains(live))
        {
            self.goes_by_alias |= !call.is_read();
            call.parts["path"] = call.part("path").replace(live, recorded).into();
        }
        call
    }

    fn route(&self, call: &Call, recorded: &RecordedAnswers) -> Option<usize> {
        let on_route = recorded
            .all
            .iter()
            .enumerate()
            .filter(|(_, own)| own.is_route_of(call));
        // "Not found" from before the create says nothing of the object afterwards.
        let current = on_route.filter(|(_, own)| {
            !self.has_written || own.stage != LifeStage::Before || own.succeeded()
        });
        let best = current.min_by_key(|(_, own)| {
            let is_of_now = match call.is_read() {
                true => (own.stage == LifeStage::Before) != self.has_written,
                false => (own.stage == LifeStage::Updated) == self.exists,
            };
            (
                call.is_read() && !own.is_same_request(call),
                !is_of_now,
                !own.succeeded(),
                !own.is_same_request(call),
                own.stage,
            )
        });
        best.map(|(index, _)| index)
    }

    fn write(&mut self, call: &Call, model: Option<&RecordedAnswer>, recorded: &RecordedAnswers) {
        self.has_written = true;
        let body = written(call);
        if let Some(model) = model.filter(|own| !self.exists && own.stage == LifeStage::Created) {
            let mut fields = IndexMap::new();
            flatten(written(&model.call), "", &mut fields);
            for (at, _) in fields
                .iter()
                .filter(|(at, sent)| body.pointer(at).is_none() && !value::is_zero(sent))
            {
                for field in recorded.fields_for(at) {
                    let default = recorded.defaults.get(at).cloned();
                    let held = default.unwrap_or_else(|| zero_like(recorded.recorded(&field)));
                    self.edits.insert(field, Some(held));
                }
            }
        }
        self.take_members(body, "", recorded);
    }

    fn take_members(&mut self, object: &Value, at: &str, recorded: &RecordedAnswers) {
        for (key, sent) in object.as_object().into_iter().flatten() {
            self.take(sent, &pointer::child(at, key), recorded);
        }
    }

    fn take(&mut self, sent: &Value, at: &str, recorded: &RecordedAnswers) {
        let mut fields = recorded.fields_for(at);
        let below = format!("{at}/");
        let was_sent = |key: &str| {
            recorded
                .sent
                .keys()
                .any(|own| format!("{own}/").starts_with(&format!("{below}{key}/")))
        };
        // A map is replaced. An envelope, or an object of several types or with the API's own fields, is taken field by field.
        let is_apis_own = |field: &AnswerField| {
            let mut keys = recorded
                .recorded(field)
                .as_object()
                .into_iter()
                .flat_map(|own| own.keys());
            keys.any(|key| !was_sent(key))
        };
        let is_envelope =
            fields.is_empty() && recorded.sent.keys().any(|own| own.starts_with(&below));
        let mut members = sent
            .as_object()
            .into_iter()
            .flat_map(|own| own.values())
            .map(std::mem::discriminant);
        let is_mixed = members
            .next()
            .is_some_and(|first| members.any(|other| other != first));
        if sent.is_object() && (is_envelope || is_mixed || fields.iter().any(is_apis_own)) {
            return self.take_members(sent, at, recorded);
        }
        if fields.is_empty() && self.may_invent {
            fields = recorded.likely_fields_for(at);
            if value::is_zero(sent) {
                self.edits.retain(|field, _| !fields.contains(field));
                return;
            }
            self.invented.extend(fields.iter().cloned());
        }
        for field in fields {
            let like = recorded.recorded(&field);
            // To the API, the zero that was recorded may have stood for its default.
            if recorded.sent.get(at) == Some(sent) || like == sent {
                self.edits.retain(|(answer, own), _| {
                    *answer != field.0 || !format!("{own}/").starts_with(&format!("{}/", field.1))
                });
                continue;
            }
            self.has_filled_null |= like.is_null();
            let held = converted(sent, like);
            self.edits.shift_remove(&field);
            if held != *like {
                self.edits.insert(field, Some(held));
            }
        }
    }

    fn render(&mut self, index: usize, recorded: &RecordedAnswers) -> Option<Response> {
        let exchange = &recorded.all[index].exchange;
        let response = exchange.response.as_ref()?;
        let mut body = response.body.clone();
        for ((_, at), edit) in self
            .edits
            .iter()
            .filter(|((answer, _), _)| *answer == index)
        {
            let edit = edit.as_ref().map_or(Patch::Remove, Patch::Set);
            body = patch(&response.headers, &body, at, edit).unwrap_or(body);
        }
        if let Some(((live, old), text)) = self
            .alias
            .as_ref()
            .zip(str::from_utf8(&body.content).ok())
            .filter(|_| self.goes_by_alias)
        {
            let text = text.replace(&format!("\"{old}\""), &format!("\"{live}\""));
            body = Payload::whole(text.replace(&format!("\"{old}/\""), &format!("\"{live}/\"")));
        }
        let is_download = exchange.request.method == "GET" && response.status == 200;
        let headers = response.headers.iter().filter_map(|(name, text)| {
            let name = name.to_ascii_lowercase();
            let of_transport = value::name::Words(
                "connection content-encoding content-length keep-alive transfer-encoding",
            );
            let text = checksum::renewed(&name, text, &body.content, is_download)
                .unwrap_or_else(|| text.to_owned());
            (!of_transport.has(&name)).then_some((name, text))
        });
        let headers = Headers::from_iter(headers);
        Some(Response {
            status: response.status,
            headers,
            body: Payload::whole(body.content),
            ..Response::default()
        })
    }
}

/// Whether two bodies are of one kind, as far as the names of their fields tell.
fn is_shaped_alike(a: &Value, b: &Value) -> bool {
    let [mut of_a, mut of_b] = [IndexMap::new(), IndexMap::new()];
    flatten(a, "", &mut of_a);
    flatten(b, "", &mut of_b);
    2 * of_b.keys().filter(|at| of_a.contains_key(*at)).count() > of_b.len()
}

/// The sent value in the type that the recorded answer has for its field.
fn converted(sent: &Value, like: &Value) -> Value {
    match (sent, like) {
        (Value::Null, _) => zero_like(like),
        (Value::String(text), Value::Number(_)) => {
            let seconds = duration::parse(text).map(|own| own.as_secs());
            seconds.or(text.parse().ok()).map_or_else(
                || {
                    if text.is_empty() {
                        0.into()
                    } else {
                        like.clone()
                    }
                },
                Value::from,
            )
        }
        (Value::String(_), Value::Bool(_)) => value::truth(sent).unwrap_or_default().into(),
        (Value::String(text), Value::Array(_)) => {
            text.split(',').filter(|own| !own.is_empty()).collect()
        }
        (Value::String(text), Value::Object(_)) => {
            serde_json::from_str(text).unwrap_or_else(|_| zero_like(like))
        }
        (Value::Number(number), Value::String(text)) if duration::parse(text).is_some() => {
            format!("{number}s").into()
        }
        (Value::Array(items), Value::String(_)) => Vec::from_iter(items.iter().map(value::text))
            .join(",")
            .into(),
        (Value::Number(_) | Value::Bool(_) | Value::Object(_), Value::String(_)) => {
            sent.to_string().into()
        }
        // The API's own fields of each item stay.
        (Value::Array(items), Value::Array(held)) if held.first().is_some_and(Value::is_object) => {
            let models = held.iter().chain(held.last().into_iter().cycle());
            items
                .iter()
                .zip(models)
                .map(|(item, model)| merged(item, model))
                .collect()
        }
        _ => sent.clone(),
    }
}

fn merged(sent: &Value, model: &Value) -> Value {
    let Some((sent, mut held)) = sent.as_object().zip(model.as_object().cloned()) else {
        return sent.clone();
    };
    for (key, member) in sent {
        held.insert(key.clone(), converted(member, &model[key]));
    }
    held.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::traffic::{Traffic, Transcript};

    /// The object that a read returns after a create with this body, where the recorded create had another.
    fn read_after(created: Value) -> Value {
        let url = "https://api.test/pools/web";
        let held =
            json!({"data": {"size": 2, "ttl": 60, "zones": ["a"], "paused": true}, "ttl": 0});
        let recorded = Transcript::default()
            .call(
                &format!("PUT {url}"),
                r#"{"size": 2, "ttl": "1m", "zones": "a"}"#,
                204,
                "",
            )
            .call(&format!("GET {url}"), "", 200, &held.to_string());
        let answers = recorded
            .exchanges()
            .filter_map(|own| RecordedAnswer::new(own, LifeStage::Created));
        let (answers, mut object) = (RecordedAnswers::new(answers), MockObject::default());
        let live = Transcript::default()
            .call(&format!("PUT {url}"), &created.to_string(), 0, "")
            .call(&format!("GET {url}"), "", 0, "");
        let served = live
            .exchanges()
            .map(|own| object.answer(&Call::new(&own.request), &answers).unwrap());
        serde_json::from_slice(&served.last().unwrap().body.content).unwrap()
    }

    #[test]
    fn a_written_value_comes_back_in_the_objects_own_field_and_type() {
        assert_eq!(
            read_after(json!({"size": 5, "ttl": "2m", "zones": "b,c", "paused": false})),
            json!({"data": {"size": 5, "ttl": 120, "zones": ["b", "c"], "paused": false}, "ttl": 0})
        );
    }

    #[test]
    fn a_field_that_is_left_out_or_misspelled_does_not_come_back() {
        let held = read_after(json!({"sise": 2, "ttl": "1m", "zones": "a"}));
        assert_eq!(
            held["data"],
            json!({"size": 0, "ttl": 60, "zones": ["a"], "paused": true})
        );
    }
}
