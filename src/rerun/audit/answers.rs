//! One object's recorded exchanges, and where their answers hold each field of a write.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::model::exchange::Exchange;
use crate::rerun::replay::Call;
use crate::wire::body::{self, pointer};
use crate::wire::value::{self, name};

/// When in its object's life an exchange was recorded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LifeStage {
    /// In the create, before its first write.
    Before,
    Created,
    /// In a refresh before any update.
    Refreshed,
    Updated,
}

pub struct RecordedAnswer {
    pub exchange: Exchange,
    pub call: Call,
    pub stage: LifeStage,
    /// The decoded body.
    pub tree: Value,
}

/// A field of the answer with this index.
pub type AnswerField = (usize, String);

#[derive(Default)]
pub struct RecordedAnswers {
    pub all: Vec<RecordedAnswer>,
    /// The fields that the create wrote, by pointer. A list is one field.
    pub sent: IndexMap<String, Value>,
    /// What the API holds when a field is not sent, as other objects of the type show.
    pub defaults: IndexMap<String, Value>,
    holders: Vec<Holder>,
    /// The API answers in another style than it is asked in, such as `maxSize` for `max_size`.
    is_restyled: bool,
}

/// A JSON object within an answer that is about our object.
struct Holder {
    answer: usize,
    at: String,
    /// Whether it is filed under the object's name, how many of its fields have the value that was sent, how
    /// many have a name that was sent, and how many it has.
    likeness: (bool, usize, usize, usize),
}

impl RecordedAnswer {
    pub fn new(exchange: Exchange, stage: LifeStage) -> Option<Self> {
        let response = exchange
            .response
            .as_ref()
            .filter(|_| exchange.failure.is_none())?;
        let tree = body::decode(&response.headers, &response.body)
            .value
            .unwrap_or_default();
        Some(Self {
            call: Call::new(&exchange.request),
            exchange,
            stage,
            tree,
        })
    }

    pub fn succeeded(&self) -> bool {
        self.exchange.status().is_some_and(|status| status < 400)
    }

    pub fn is_route_of(&self, call: &Call) -> bool {
        ["method", "host", "path", "operation"]
            .iter()
            .all(|part| self.call.part(part) == call.part(part))
    }

    pub fn is_same_request(&self, call: &Call) -> bool {
        self.is_route_of(call)
            && ["query", "body"]
                .iter()
                .all(|part| self.call.parts[part] == call.parts[part])
    }
}

impl RecordedAnswers {
    /// `recorded` is in the order of time.
    pub fn new(recorded: impl Iterator<Item = RecordedAnswer>) -> Self {
        let mut own = Self::default();
        for answer in recorded {
            let is_twin = |other: &RecordedAnswer| {
                other.is_same_request(&answer.call)
                    && (other.stage == LifeStage::Before) == (answer.stage == LifeStage::Before)
            };
            match own.all.iter_mut().find(|other| is_twin(other)) {
                // A poll's last answer, and a retry's.
                Some(twin)
                    if answer.succeeded() && (twin.stage == answer.stage || !twin.succeeded()) =>
                {
                    *twin = answer
                }
                Some(_) => {}
                None => own.all.push(answer),
            }
        }
        for write in own
            .all
            .iter()
            .filter(|own| own.stage == LifeStage::Created && !own.call.is_read())
        {
            flatten(written(&write.call), "", &mut own.sent);
        }
        let mut holders = Vec::new();
        for (index, answer) in own.all.iter().enumerate() {
            if answer.succeeded()
                && matches!(answer.stage, LifeStage::Created | LifeStage::Refreshed)
            {
                own.find_holders(
                    index,
                    &answer.tree,
                    "",
                    own.is_at_written_path(answer),
                    &mut holders,
                );
            }
        }
        own.holders = holders;
        own.is_restyled = own.sent.keys().any(|at| {
            let key = last_key(at);
            own.named(at, &|other| other == key).is_empty()
                && !own
                    .named(at, &|other| name::letters(other) == name::letters(&key))
                    .is_empty()
        });
        own
    }

    pub fn learn_defaults(&mut self, peer: &Self) {
        for at in self.sent.keys().filter(|at| !peer.sent.contains_key(*at)) {
            if let Some(field) = peer.fields_for(at).last() {
                self.defaults
                    .entry(at.clone())
                    .or_insert_with(|| peer.recorded(field).clone());
            }
        }
    }

    /// Null if the answer lacks it.
    pub fn recorded(&self, (answer, at): &AnswerField) -> &Value {
        self.all[*answer].tree.pointer(at).unwrap_or(&Value::Null)
    }

    /// The read that tells the most of the object.
    pub fn own_read(&self) -> Option<usize> {
        let of_reads = self
            .holders
            .iter()
            .filter(|own| self.all[own.answer].call.is_read());
        of_reads
            .max_by_key(|own| own.likeness)
            .map(|own| own.answer)
    }

    /// The fields that hold what a write has at this pointer.
    pub fn fields_for(&self, at: &str) -> Vec<AnswerField> {
        let (key, sent) = (
            last_key(at),
            self.sent.get(at).filter(|own| !value::is_zero(own)),
        );
        let mut fields = self.named(at, &|other| {
            other == key || (self.is_restyled && name::letters(other) == name::letters(&key))
        });
        let Some(sent) = sent else { return fields };
        // A namesake that did not take the recorded value would not take ours.
        fields.retain(|field| is_held(sent, self.recorded(field)));
        if fields.is_empty()
            && value::is_distinctive(sent)
            && self.sent.values().filter(|own| *own == sent).count() == 1
        {
            for holder in &self.holders {
                let mut equal = self.members(holder).filter(|(_, held)| *held == sent);
                fields.extend(
                    equal
                        .next()
                        .map(|(key, _)| (holder.answer, pointer::child(&holder.at, key))),
                );
            }
        }
        fields
    }

    /// Where the answers would have a field that they lack. Many APIs leave out what is empty.
    pub fn likely_fields_for(&self, at: &str) -> Vec<AnswerField> {
        let key = last_key(at);
        let own = name::Name::new(&key);
        let is_slip =
            |other: &str| name::key(other) == own.key() || own.is_typo_of(&name::Name::new(other));
        if self.sent.get(at).is_some_and(|own| !value::is_zero(own))
            || !self.named(at, &is_slip).is_empty()
        {
            return Vec::new();
        }
        self.best_holders(at, &|_| true)
            .map(|own| (own.answer, pointer::child(&own.at, &key)))
            .collect()
    }

    /// The objects within the object, by pointer.
    pub fn inner_objects(&self, answer: usize) -> Vec<String> {
        let best = self.best_holders("", &|own| own.answer == answer);
        let members =
            best.flat_map(|holder| self.members(holder).map(move |member| (holder, member)));
        let objects = members.filter(|(_, (_, held))| held.is_object() && !value::is_blank(held));
        objects
            .map(|(holder, (key, _))| pointer::child(&holder.at, key))
            .collect()
    }

    fn named(&self, at: &str, is_name: &dyn Fn(&str) -> bool) -> Vec<AnswerField> {
        let key_in = |holder: &Holder| {
            self.members(holder)
                .map(|(key, _)| key)
                .find(|key| is_name(key))
        };
        let has_it = |holder: &Holder| key_in(holder).is_some();
        let best = self.best_holders(at, &has_it);
        best.filter_map(|own| Some((own.answer, pointer::child(&own.at, key_in(own)?))))
            .collect()
    }

    fn best_holders(
        &self,
        at: &str,
        fits: &dyn Fn(&Holder) -> bool,
    ) -> impl Iterator<Item = &Holder> + use<'_> {
        let parent = pointer::split_last(at).map_or("", |(parent, _)| parent);
        let rank = |own: &Holder| {
            let (is_filed, equal, named, size) = own.likeness;
            // An answer may have the object twice, as within its envelope and beside it.
            (
                own.at.ends_with(parent),
                is_filed,
                equal,
                named,
                if equal > 0 { 0 } else { size },
            )
        };
        let mut best = Vec::new();
        for of_answer in self.holders.chunk_by(|a, b| a.answer == b.answer) {
            let fitting = Vec::from_iter(of_answer.iter().filter(|own| fits(own)));
            let highest = fitting.iter().map(|own| rank(own)).max();
            best.extend(fitting.into_iter().filter(|own| Some(rank(own)) == highest));
        }
        best.into_iter()
    }

    fn members(&self, holder: &Holder) -> impl Iterator<Item = (&String, &Value)> + use<'_> {
        let object = self.all[holder.answer].tree.pointer(&holder.at);
        object.and_then(Value::as_object).into_iter().flatten()
    }

    fn written_paths(&self) -> impl Iterator<Item = &str> {
        let writes = self.all.iter().filter(|own| !own.call.is_read());
        writes.map(|own| own.call.part("path").trim_end_matches('/'))
    }

    fn is_at_written_path(&self, answer: &RecordedAnswer) -> bool {
        let read = format!("{}/", answer.call.part("path").trim_end_matches('/'));
        let mut written = self.written_paths().map(|own| format!("{own}/")).peekable();
        written.peek().is_none()
            || written.any(|own| own.starts_with(&read) || read.starts_with(&own))
    }

    /// An item of a list may be any object, so only a value that we sent makes it ours.
    fn find_holders(
        &self,
        answer: usize,
        tree: &Value,
        at: &str,
        is_ours: bool,
        found: &mut Vec<Holder>,
    ) {
        match tree {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.find_holders(answer, item, &format!("{at}/{index}"), false, found);
                }
            }
            Value::Object(members) => {
                let (equal, named, is_proven) = self.likeness(members);
                let is_ours = is_ours || is_proven;
                if is_ours {
                    let is_name = |key: &str| {
                        self.written_paths()
                            .any(|own| own.ends_with(&format!("/{}", key.trim_end_matches('/'))))
                    };
                    let is_filed =
                        pointer::segments(at).any(|key| key.ends_with('/') && is_name(&key));
                    found.push(Holder {
                        answer,
                        at: at.to_owned(),
                        likeness: (is_filed, equal, named, members.len()),
                    });
                }
                for (key, member) in members {
                    self.find_holders(answer, member, &pointer::child(at, key), is_ours, found);
                }
            }
            _ => {}
        }
    }

    /// How many members have a value that was sent, how many a name, and whether chance is ruled out.
    fn likeness(&self, members: &Map<String, Value>) -> (usize, usize, bool) {
        let (mut equal, mut named, mut is_proven) = (0, 0, false);
        let members = IndexMap::<_, _>::from_iter(
            members.iter().map(|(key, held)| (name::letters(key), held)),
        );
        for (at, sent) in &self.sent {
            if let Some(held) = members.get(&name::letters(&last_key(at))) {
                named += 1;
                if !value::is_zero(sent) && is_held(sent, held) {
                    equal += 1;
                    is_proven |= value::is_distinctive(sent);
                }
            }
        }
        (equal, named, is_proven)
    }
}

/// Adds the fields of a tree by their pointers. A list is one field, and so is an empty object.
pub fn flatten(tree: &Value, at: &str, fields: &mut IndexMap<String, Value>) {
    match tree {
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                flatten(member, &pointer::child(at, key), fields);
            }
        }
        _ if at.is_empty() => {}
        _ => drop(fields.insert(at.to_owned(), tree.clone())),
    }
}

/// A write's body. Some APIs take a list of objects, also for one.
pub fn written(call: &Call) -> &Value {
    match &call.parts["body"] {
        Value::Array(items) if items.len() == 1 => &items[0],
        body => body,
    }
}

pub fn last_key(at: &str) -> String {
    pointer::split_last(at)
        .map(|(_, key)| key.into_owned())
        .unwrap_or_default()
}

fn is_held(sent: &Value, held: &Value) -> bool {
    let items = |own: &Value| match own {
        Value::String(text) => value::joined_items(text),
        other => other.as_array().cloned().unwrap_or_default(),
    };
    match (sent, held) {
        (Value::Array(sent), Value::Array(held)) if sent.iter().any(Value::is_object) => {
            sent.len() == held.len()
        }
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            !value::compare_items(&items(sent), &items(held)).is_different()
        }
        (Value::String(text), Value::Object(_)) => {
            serde_json::from_str::<Value>(text).is_ok_and(|own| own == *held)
        }
        _ => !value::compare(sent, held).is_different(),
    }
}
