//! What each variable of the recording stands for in this run.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::call::{self, Call, locate};
use super::clock;
use super::secrets::Counterparts;
use super::variables::{Lexicon, VariableKind};
use crate::mask;
use crate::model::exchange::{Exchange, Flaw};
use crate::wire::body::edit::Splicer;
use crate::wire::operation::Effect;
use crate::wire::tree_diff::{self, TreeChange};
use crate::wire::walk;

/// Recorded text, each with the live text that it stands for.
pub type Pairs = Vec<(String, String)>;

type Lookup = for<'a> fn(&'a Bindings, &str) -> Option<&'a str>;

pub struct Bindings {
    lexicon: Lexicon,
    /// Every variable in the recording, and whether the client may send another in its place.
    free: HashMap<String, bool>,
    bound: HashMap<String, String>,
    /// Live values that stand for a generated one, and so cannot stand for a second.
    taken: HashSet<String>,
    /// Times from requests, which responses repeat.
    times: HashMap<String, String>,
    /// What stood in this run where the recording has masked text. It goes into responses, but
    /// unlike a binding it never makes a request miss.
    seen: HashMap<String, String>,
    /// Placeholders that stand for a number, and were written as a string.
    numbers: HashSet<String>,
}

/// How a live call relates to a recorded one.
#[derive(Default)]
pub struct Fit {
    /// The bindings that it takes to make them equal.
    pairs: HashMap<String, String>,
    /// What differs even so.
    pub differences: Vec<TreeChange>,
}

impl Fit {
    pub fn into_pairs(self) -> Option<Pairs> {
        let fits = self.differences.is_empty();
        fits.then(|| self.into_partial_pairs())
    }

    /// Those of the parts that are equal.
    pub fn into_partial_pairs(self) -> Pairs {
        self.pairs.into_iter().collect()
    }
}

impl Bindings {
    pub fn new(lexicon: Lexicon) -> Self {
        Self {
            lexicon,
            free: HashMap::new(),
            bound: HashMap::new(),
            taken: HashSet::new(),
            times: HashMap::new(),
            seen: HashMap::new(),
            numbers: HashSet::new(),
        }
    }

    pub fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    /// Takes note of the next recorded exchange, and returns the free variables in its call.
    pub fn declare(&mut self, call: &Call, exchange: &Exchange) -> HashSet<String> {
        // What is found or deleted, and what a path leads through, was there before this run.
        let found = call.is_read() && exchange.status().is_some_and(|status| status < 400);
        let existed = found || call.effect == Effect::Delete;
        let parents = call.part("path").rsplit_once('/').unwrap_or_default().0;

        let mut used = HashSet::new();
        for variable in self.variables_in(&call.meaning()) {
            let is_id = self.lexicon.kind(&variable) == VariableKind::Uuid
                && (existed || parents.contains(&variable));
            if *self.free.entry(variable.clone()).or_insert(!is_id) {
                used.insert(variable);
            }
        }
        for token in call.tokens() {
            self.free.entry(token).or_insert(true);
        }
        if let Some(response) = &exchange.response {
            let headers = response.headers.iter().map(|(_, value)| value.as_bytes());
            for text in headers.chain([&*response.body.content]) {
                for (_, issued) in self.lexicon.find_in_bytes(text) {
                    let is_id = self.lexicon.kind(issued) == VariableKind::Uuid;
                    self.free.entry(issued.to_owned()).or_insert(!is_id);
                }
            }
        }
        used
    }

    fn variables_in(&self, value: &Value) -> Vec<String> {
        let mut variables = Vec::new();
        let mut scan = |text: &str| {
            let hidden = unwrap_base64(text);
            let found = self.lexicon.find(hidden.as_deref().unwrap_or(text));
            variables.extend(found.map(|variable| variable.as_str().to_owned()));
            variables.extend(self.free.contains_key(text).then(|| text.to_owned()));
        };
        walk::each_leaf(value, &mut |name, leaf| {
            scan(name);
            leaf.as_str().into_iter().for_each(&mut scan);
        });
        variables
    }

    pub fn live(&self, variable: &str) -> Option<&str> {
        self.bound.get(variable).map(String::as_str)
    }

    /// Returns each variable that changed, and whether it was unbound until now.
    pub fn bind(&mut self, pairs: Pairs) -> Vec<(String, bool)> {
        let mut changed = Vec::new();
        for (recorded, live) in pairs {
            if self.live(&recorded) != Some(&live) {
                if self.lexicon.kind(&recorded) != VariableKind::Opaque {
                    self.taken.insert(live.clone());
                }
                let first = self.bound.insert(recorded.clone(), live).is_none();
                changed.push((recorded, first));
            }
        }
        changed
    }

    pub fn see(&mut self, counterparts: Counterparts) {
        for (recorded, live) in counterparts {
            let text = live
                .as_str()
                .map_or_else(|| live.to_string(), str::to_owned);
            if live.is_number() {
                self.numbers.insert(recorded.clone());
            }
            if !mask::is_placeholder(&recorded) && call::embedded(&recorded).is_none() {
                let parts = self.capture(&recorded, &text);
                self.seen.extend(parts.unwrap_or_default());
            }
            self.seen.insert(recorded, text);
        }
    }

    /// As `see`, for a request, whose lists may come in another order than the recorded ones.
    pub fn see_if_bound_alike(&mut self, mut counterparts: Counterparts) {
        let agrees = |(recorded, live): &(String, Value)| {
            self.live(recorded)
                .is_none_or(|bound| live.as_str().is_none_or(|live| live == bound))
        };
        if counterparts.iter().all(agrees) {
            // Bindings give back neither a number nor the exact spelling of a JSON text.
            counterparts
                .retain(|(recorded, live)| live.is_number() || call::embedded(recorded).is_some());
            self.see(counterparts);
        }
    }

    /// What a response has in place of a variable.
    pub fn served(&self, variable: &str) -> Option<&str> {
        self.live(variable)
            .or_else(|| self.seen.get(variable).map(String::as_str))
    }

    /// Whether a response has a placeholder with no value in this run.
    pub fn leaves_masked(&self, content: &[u8]) -> bool {
        let mut variables = self.lexicon.find_in_bytes(content);
        variables.any(|(_, found)| mask::is_placeholder(found) && self.served(found).is_none())
    }

    /// JSON with the numbers that masking turned into strings; `None` if it has none.
    pub fn with_numbers(&self, json: &[u8]) -> Option<Vec<u8>> {
        let mut splicer = Splicer::new(json);
        for (start, variable) in self.lexicon.find_in_bytes(json) {
            let end = start + variable.len();
            let is_string = matches!(json[..start], [.., before, b'"'] if before != b'\\')
                && json[end..].starts_with(b"\"");
            if is_string
                && self.numbers.contains(variable)
                && let Some(number) = self.served(variable)
                && number.parse::<serde_json::Number>().is_ok()
            {
                splicer.replace(start - 1..end + 1, number.as_bytes());
            }
        }
        splicer.finish()
    }

    pub fn echo_times(&mut self, recorded: &Call, live: &Call) {
        let times = |call: &Call| {
            let mut times = HashMap::new();
            walk::each_leaf(&call.parts, &mut |name, leaf| {
                let time = clock::parse(leaf).and(leaf.as_str());
                times.extend(time.map(|time| (name.to_owned(), time.to_owned())));
            });
            times
        };
        let mut live = times(live);
        for (name, then) in times(recorded) {
            let now = live.remove(&name).filter(|now| *now != then);
            self.times.extend(now.map(|now| (then, now)));
        }
    }

    /// Recorded text of a response as it reads in this run; `None` if it stays as it is.
    pub fn carry(&self, text: &str) -> Option<String> {
        let time = self.times.get(text).cloned();
        if time.is_some() || self.seen.contains_key(text) {
            return time.or(self.served(text).map(str::to_owned));
        }
        let is_json = || !self.numbers.is_empty() && call::embedded(text).is_some();
        let numbered = is_json()
            .then(|| self.with_numbers(text.as_bytes()))
            .flatten();
        let numbered = numbered.and_then(|json| String::from_utf8(json).ok());
        self.substitute(numbered.as_deref().unwrap_or(text), Self::served)
            .or(numbered)
    }

    pub fn is_empty(&self) -> bool {
        self.bound.is_empty() && self.times.is_empty() && self.seen.is_empty()
    }

    fn substitute(&self, text: &str, value_of: Lookup) -> Option<String> {
        if let Some(live) = value_of(self, text) {
            return Some(live.to_owned());
        }
        if let Some(hidden) = unwrap_base64(text) {
            return Some(BASE64_STANDARD.encode(self.substitute(&hidden, value_of)?));
        }
        let found = self.lexicon.find(text);
        let mut bound = found
            .filter_map(|variable| Some((variable.range(), value_of(self, variable.as_str())?)))
            .peekable();
        bound.peek()?;
        let in_json = call::embedded(text).is_some();
        let (mut result, mut done) = (String::new(), 0);
        for (range, live) in bound {
            result.push_str(&text[done..range.start]);
            if in_json {
                let quoted = Value::from(live).to_string();
                result.push_str(&quoted[1..quoted.len() - 1]);
            } else {
                result.push_str(live);
            }
            done = range.end;
        }
        Some(result + &text[done..])
    }

    /// A recorded call as it would be sent in this run, as far as is known.
    pub fn resolve(&self, mut call: Call) -> Call {
        walk::rename_keys(&mut call.parts, &|key| self.substitute(key, Self::live));
        walk::edit_leaves(&mut call.parts, &mut |_, leaf| {
            if let Some(live) = leaf
                .as_str()
                .and_then(|text| self.substitute(text, Self::live))
            {
                *leaf = live.into();
            }
        });
        call
    }

    pub fn fit(&self, recorded: Call, live: &Call) -> Fit {
        let recorded = self.resolve(recorded);
        let mut meaning = recorded.meaning();
        // A request cannot bind a masked key, but a provider's call may have shown it.
        walk::rename_keys(&mut meaning, &|key| self.substitute(key, Self::served));
        let mut fit = Fit::default();
        for change in tree_diff::compare(&meaning, &live.meaning()) {
            if !self.excuses(&change, &recorded, live, &mut fit.pairs) {
                fit.differences.push(change);
            }
        }
        // A generated value that came again as it was cannot stand for another later.
        for variable in self.variables_in(&meaning) {
            if self.is_unbound(&variable) && !mask::has_placeholder(&variable) {
                fit.pairs.entry(variable.clone()).or_insert(variable);
            }
        }
        fit
    }

    fn excuses(
        &self,
        change: &TreeChange,
        recorded: &Call,
        live: &Call,
        pairs: &mut HashMap<String, String>,
    ) -> bool {
        let (part, _) = locate(&change.pointer);
        if part == "body" && recorded.is_partial() {
            let kept = &recorded.content[..];
            let masked = self.lexicon.find_in_bytes(kept).next();
            let comparable = masked.map_or(kept, |(start, _)| &kept[..start]);
            return live.content.starts_with(comparable);
        }
        let (Some(old), Some(new)) = (&change.old, &change.new) else {
            return false;
        };
        let name = call::field_name(&change.pointer);
        if clock::moved_with_clock(&name, (old, recorded.time), (new, live.time)) {
            return true;
        }
        let Some(template) = old.as_str() else {
            return false;
        };
        if recorded.flaw == Some(Flaw::Altered) && template.starts_with("***") {
            return true;
        }
        // Where JSON in a string was parsed, the string itself is what gets bound.
        let unparsed = || live.parts.pointer(&change.pointer)?.as_str();
        match new.as_str().or_else(unparsed) {
            Some(text) => self.unify(template, text, part == "path", pairs),
            // A masked number, whose placeholder may be bound to the same digits in a string.
            None if new.as_number().is_some_and(|n| n.to_string() == template) => true,
            None => mask::has_placeholder(template) && self.is_unbound(template),
        }
    }

    fn is_unbound(&self, variable: &str) -> bool {
        // A placeholder that only shows in base64 is not among those that a response declares.
        let free = self.free.get(variable).copied();
        free.unwrap_or_else(|| mask::is_placeholder(variable)) && self.live(variable).is_none()
    }

    /// Whether `text` is `template` with other values for its unbound variables, which are then
    /// added to `pairs`.
    fn unify(
        &self,
        template: &str,
        text: &str,
        in_path: bool,
        pairs: &mut HashMap<String, String>,
    ) -> bool {
        let found = match unwrap_base64(template) {
            None => self.capture(template, text),
            Some(hidden) => match BASE64_STANDARD.decode(text).map(String::from_utf8) {
                Ok(Ok(text)) => self.capture(&hidden, &text),
                _ => Some(vec![(template.to_owned(), text.to_owned())]),
            },
        };
        let consistent = |(variable, live): &(String, String)| {
            pairs.get(variable).is_none_or(|other| other == live)
                && !(in_path && live.contains('/'))
        };
        let found = found.filter(|found| found.iter().all(consistent));
        found.map(|found| pairs.extend(found)).is_some()
    }

    fn capture(&self, template: &str, text: &str) -> Option<Pairs> {
        let found = self.lexicon.find(template);
        let mut variables = found.filter(|v| self.is_unbound(v.as_str())).peekable();
        let mut rest = text.strip_prefix(&template[..variables.peek()?.start()])?;
        let mut pairs = Vec::new();
        while let Some(variable) = variables.next() {
            let next = variables.peek().map(regex::Match::start);
            let after = &template[variable.end()..next.unwrap_or(template.len())];
            let length = match (self.lexicon.kind(variable.as_str()), next) {
                (VariableKind::Opaque, None) => rest.strip_suffix(after)?.len(),
                (VariableKind::Opaque, Some(_)) => rest.find(after)?,
                (kind, _) => self.counterpart(variable.as_str(), kind, rest)?.len(),
            };
            let (live, tail) = rest.split_at(length);
            pairs.push((variable.as_str().to_owned(), live.to_owned()));
            rest = tail.strip_prefix(after).filter(|_| length > 0)?;
        }
        rest.is_empty().then_some(pairs)
    }

    /// The generated value at the start of `text`, unless it already means something else.
    fn counterpart<'a>(
        &self,
        variable: &str,
        kind: VariableKind,
        text: &'a str,
    ) -> Option<&'a str> {
        let found = self.lexicon.find(text).next();
        let live = found.filter(|found| found.start() == 0)?.as_str();
        let new = !self.free.contains_key(live) && !self.taken.contains(live);
        (live == variable || new && self.lexicon.kind(live) == kind).then_some(live)
    }
}

/// The text within base64, if part of it was masked.
fn unwrap_base64(text: &str) -> Option<String> {
    let decoded = String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?;
    mask::has_placeholder(&decoded).then_some(decoded)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::exchange::{Payload, Request};

    #[test]
    fn a_masked_key_fits_the_one_that_a_providers_call_showed() {
        let call = |key: &str| {
            Call::new(&Request {
                method: "POST".into(),
                url: "https://api.test/roles".into(),
                body: Payload::whole(json!({"policy": json!({key: 1}).to_string()}).to_string()),
                ..Request::default()
            })
        };
        let mut bindings = Bindings::new(Lexicon::new(&[], &[]).unwrap());
        bindings.see(vec![("REDACTED00000001".into(), "ada@corp.test".into())]);
        let fits = |key| {
            bindings
                .fit(call("REDACTED00000001"), &call(key))
                .differences
                .is_empty()
        };
        assert!(fits("ada@corp.test") && !fits("bob@corp.test"));
    }
}
