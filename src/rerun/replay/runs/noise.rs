//! Tells the changes that a reader wants from those that any second run has.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use heck::ToSnakeCase;
use serde_json::Value;

use super::ids::{Ids, looks_random, text_of};
use super::run::Answer;
use crate::mask;
use crate::model::exchange::{Timestamp, Url};
use crate::rerun::replay::call::{Call, field_name, listed, locate};
use crate::rerun::replay::clock;
use crate::wire::tree_diff::{self, ChangeKind, TreeChange};
use crate::wire::walk;

/// A number this close, in microseconds, to the time of its response is taken for a time.
const ABOUT_A_YEAR: u64 = 400 * 86_400 * 1_000_000;

/// Which id of the new run is which of the old one.
pub struct Translation<'a> {
    old: &'a Ids,
    new: &'a Ids,
    pairs: HashMap<String, String>,
    paired: HashSet<String>,
}

#[derive(Default)]
pub struct Sifted {
    pub changes: Vec<TreeChange>,
    /// New ids, each with the old one that was in its place.
    ids: Vec<(String, String)>,
}

impl<'a> Translation<'a> {
    pub fn new(old: &'a Ids, new: &'a Ids) -> Self {
        Self {
            old,
            new,
            pairs: HashMap::new(),
            paired: HashSet::new(),
        }
    }

    /// A value of the new run, with the old run's ids as far as they are known.
    pub fn translate(&self, mut value: Value) -> Value {
        if !self.pairs.is_empty() {
            self.new
                .rename(&mut value, &|id| self.pairs.get(id).cloned());
        }
        value
    }

    /// Accepts a comparison: the ids that it lined up belong together from now on.
    pub fn learn(&mut self, sifted: Sifted) -> Vec<TreeChange> {
        for (new, old) in sifted.ids {
            if !self.pairs.contains_key(&new) && self.paired.insert(old.clone()) {
                self.pairs.insert(new, old);
            }
        }
        sifted.changes
    }

    /// A request that names another known object has changed, though only in an id.
    pub fn requests(&self, old: &Call, new: &Call) -> Sifted {
        let unknown = |(new, old): &(String, String)| match self.pairs.get(new) {
            Some(partner) => partner == old,
            None => !self.paired.contains(old),
        };
        self.sift(&old.meaning(), &new.meaning(), &unknown, &|change, name| {
            let values = change.old.as_ref().zip(change.new.as_ref());
            locate(&change.pointer).0 == "body" && (old.is_partial() || new.is_partial())
                || values.is_some_and(|(was, is)| {
                    clock::moved_with_clock(name, (was, old.time), (is, new.time))
                })
        })
    }

    pub fn answers(&self, old: &Answer, new: &Answer) -> Sifted {
        // The fields of an error and those of a result have nothing to do with each other.
        let outcome = |answer: &Answer| {
            let succeeded = answer.parts["status"].as_u64().map(|status| status < 400);
            answer.parts.get("body").and(succeeded)
        };
        let comparable = outcome(old).is_some() && outcome(old) == outcome(new);
        self.sift(&old.parts, &new.parts, &|_| true, &|change, _| {
            let values = change.old.as_ref().zip(change.new.as_ref());
            locate(&change.pointer).0 == "body" && !comparable
                || change.kind() == ChangeKind::Changed
                    && values.is_some_and(|(was, is)| {
                        is_issued(was, old.time) && is_issued(is, new.time)
                    })
        })
    }

    fn sift(
        &self,
        old: &Value,
        new: &Value,
        may_pair: &dyn Fn(&(String, String)) -> bool,
        is_noise: &dyn Fn(&TreeChange, &str) -> bool,
    ) -> Sifted {
        let mut sifted = Sifted::default();
        for mut change in tree_diff::compare(old, &self.translate(new.clone())) {
            if let Some(original) = change.new.as_ref().and(new.pointer(&change.pointer)) {
                change.new = Some(original.clone());
            }
            let name = field_name(&change.pointer);
            match self.ids_apart(&change, &name) {
                Some(ids) if ids.iter().all(may_pair) => sifted.ids.extend(ids),
                _ if is_noise(&change, &name) || is_masked_once(&change) => {}
                _ if [&change.old, &change.new]
                    .iter()
                    .all(|value| value.as_ref().is_some_and(|value| is_counter(&name, value))) => {}
                _ => sifted.changes.push(change),
            }
        }
        sifted
    }

    /// The ids on both sides of a change, if nothing else differs.
    fn ids_apart(&self, change: &TreeChange, name: &str) -> Option<Vec<(String, String)>> {
        let (old, old_ids) = self.old.split(name, &text_of(change.old.as_ref()?)?);
        let (new, new_ids) = self.new.split(name, &text_of(change.new.as_ref()?)?);
        let same = change.kind() == ChangeKind::Changed && old == new;
        same.then(|| new_ids.into_iter().zip(old_ids).collect())
    }
}

/// Removes from an answer all that is new in each run.
pub fn blank(answer: &mut Answer, ids: &Ids) {
    walk::edit_leaves(&mut answer.parts, &mut |name, leaf| {
        if is_issued(leaf, answer.time) || is_counter(name, leaf) {
            leaf.take();
        }
    });
    ids.rename(&mut answer.parts, &|_| Some("0".into()));
}

/// A count of the writes that a server has seen, such as Consul's `ModifyIndex`. A `device_index` is
/// a setting, and a zero says that there is no object yet.
fn is_counter(name: &str, leaf: &Value) -> bool {
    const COUNTERS: &str = "generation revision seq seqno sequence";
    const OF_WRITES: &str = "applied change commit create created entity last lock mod modified modify \
        raft resource row update updated write";
    if !text_of(leaf).is_some_and(|text| text.parse::<u64>().is_ok_and(|count| count > 0)) {
        return false;
    }
    let name = name.to_snake_case();
    let mut words = name.rsplit('_');
    match (words.next().unwrap_or_default(), words.next()) {
        ("index" | "version" | "counter", Some(before)) => listed(OF_WRITES, before),
        (last, None | Some("observed" | "current")) => listed(COUNTERS, last),
        (last, Some(before)) => listed(COUNTERS, last) && listed(OF_WRITES, before),
    }
}

/// Nothing can be said of a value that only one of the runs shows.
fn is_masked_once(change: &TreeChange) -> bool {
    let masked = |value: &Value| value.as_str().is_some_and(mask::has_placeholder);
    let values = change.old.as_ref().zip(change.new.as_ref());
    values.is_some_and(|(old, new)| masked(old) != masked(new) && *old != "" && *new != "")
}

/// A time, an address or key material, which a server picks anew for each object.
fn is_issued(leaf: &Value, now: Timestamp) -> bool {
    let text = leaf.as_str().unwrap_or_default();
    let spaced_time = || Value::from(text.replacen(' ', "T", 1));
    let time = clock::parse(leaf).or_else(|| clock::parse(&spaced_time()));
    let is_time = time.is_some_and(|t| text.contains(':') || t.0.abs_diff(now.0) < ABOUT_A_YEAR);
    let base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    let is_blob = text.len() >= 40 && text.contains(['+', '=']) && text.bytes().all(base64);
    let url = Url::from(text);
    let is_endpoint = url
        .host()
        .split_once('.')
        .is_some_and(|(label, _)| looks_random(label))
        && !text.contains(' ');
    is_time
        || is_blob
        || is_endpoint
        || text.starts_with("-----BEGIN")
        || text.parse::<IpAddr>().is_ok()
}
