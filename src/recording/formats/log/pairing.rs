//! Which request each response answers.
//!
//! Where a dialect has no ids and several requests are in flight, each response first takes the
//! request that fits it best. Two responses then swap requests if that fits better in all, so a
//! later one that names an id wins it back. A pair is a guess if a swap would fit nearly as well.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::halves::{Half, Start};
use crate::model::exchange::{Side, Url};

/// How many requests in flight a response is compared with, the latest first.
const WINDOW: usize = 32;
/// Each round costs as much as the first pairing, and a third seldom changes anything.
const ROUNDS: usize = 3;
/// The lead over every other pairing, in points of `fit`, that makes a pair sure.
const MARGIN: i32 = 15;
const SAME_URL: i32 = 1000;
/// After so long, a request that the log has no answer for is no longer waiting for one.
const PATIENCE: Duration = Duration::from_secs(60);
/// So much of a body is searched for what the other half has.
const BODY_START: usize = 16 << 10;
const COMMON_WORDS: [&str; 4] = ["false", "json", "null", "true"];
const NAME_LIMIT: usize = 40;

/// For each half, by its index.
pub struct PairedHalves {
    pub partner: Vec<Option<usize>>,
    /// Set for both halves of a guessed pair.
    pub is_guess: Vec<bool>,
}

pub fn pair(halves: &[Half]) -> PairedHalves {
    let mut pairs = PairedHalves {
        partner: vec![None; halves.len()],
        is_guess: vec![false; halves.len()],
    };
    for mut members in groups(halves) {
        // A request that got no answer and was sent again would take the answer of a later one.
        let unanswered = surplus(halves, &members);
        let retried = members
            .windows(2)
            .filter(|pair| content(&halves[pair[0]]) == content(&halves[pair[1]]));
        let retried: HashSet<_> = retried
            .map(|pair| pair[0])
            .filter(|first| unanswered.binary_search(first).is_ok())
            .collect();
        members.retain(|index| !retried.contains(index));
        let mut group = Group {
            halves,
            words: members
                .iter()
                .map(|&index| (index, OnceCell::new()))
                .collect(),
            members: &members,
            pairs: &mut pairs,
        };
        group.pair_in_order();
        let _settled = (0..ROUNDS).any(|_| !group.sweep(Group::swap_if_better));
        group.sweep(Group::mark_if_close);
    }
    pairs
}

/// The halves that can be paired with each other: those with one key, or else of one provider and run.
fn groups(halves: &[Half]) -> impl Iterator<Item = Vec<usize>> {
    let keys: HashSet<_> = halves.iter().map(|half| (half.side(), &half.key)).collect();
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (index, half) in halves.iter().enumerate() {
        let is_shared = [Side::Request, Side::Response]
            .iter()
            .all(|&side| keys.contains(&(side, &half.key)));
        let key = if is_shared { &*half.key } else { "" };
        let source = if key.is_empty() {
            &*half.origin.source
        } else {
            ""
        };
        groups
            .entry((half.origin.run, source, key))
            .or_default()
            .push(index);
    }
    groups.into_values()
}

/// The requests that are left if each response answers the latest one.
fn surplus(halves: &[Half], members: &[usize]) -> Vec<usize> {
    let mut surplus = Vec::new();
    for &index in members {
        match halves[index].side() {
            Side::Request => surplus.push(index),
            Side::Response => drop(surplus.pop()),
        }
    }
    surplus
}

fn content(half: &Half) -> (&Start, &str, &[u8]) {
    (&half.start, &half.url, &half.body.content)
}

struct Group<'a> {
    halves: &'a [Half],
    members: &'a [usize],
    /// Worked out only for halves that have a rival.
    words: HashMap<usize, OnceCell<Words<'a>>>,
    pairs: &'a mut PairedHalves,
}

/// The words of a half, each with what it counts for when a response repeats it.
type Words<'a> = HashMap<&'a str, i32>;

impl<'a> Group<'a> {
    fn is_request(&self, index: usize) -> bool {
        self.halves[index].side() == Side::Request
    }

    fn pair_in_order(&mut self) {
        // A request that was never answered must not take the answer of each one after it.
        let surplus = surplus(self.halves, self.members);
        let mut waiting = Vec::new();
        for &index in self.members {
            if self.is_request(index) {
                waiting.push(index);
                continue;
            }
            let recent = waiting.iter().copied().enumerate().rev().take(WINDOW);
            let mut able = recent.filter(|&(_, request)| self.url_fit(request, index).is_some());
            let rank = |&(at, request): &(usize, usize)| {
                (
                    self.fit(request, index),
                    surplus.binary_search(&request).is_err(),
                    Reverse(at),
                )
            };
            let best = if waiting.len() == 1 {
                able.next()
            } else {
                able.max_by_key(rank)
            };
            if let Some((at, request)) = best {
                waiting.remove(at);
                self.join(request, index);
            }
        }
    }

    fn join(&mut self, request: usize, response: usize) {
        self.pairs.partner[request] = Some(response);
        self.pairs.partner[response] = Some(request);
    }

    /// Shows `visit` each response with the other requests that were in flight when it came.
    /// Returns whether `visit` changed anything.
    fn sweep(&mut self, visit: fn(&mut Self, usize, &[usize]) -> bool) -> bool {
        let (mut waiting, mut has_changed) = (Vec::new(), false);
        for &index in self.members {
            if self.is_request(index) {
                waiting.push(index);
                continue;
            }
            let time = self.halves[index].origin.time;
            let is_rival = |&request: &usize| match self.pairs.partner[request] {
                Some(response) => response != index,
                None => time.since(self.halves[request].origin.time) < PATIENCE,
            };
            let rivals: Vec<_> = waiting
                .iter()
                .rev()
                .take(WINDOW)
                .copied()
                .filter(is_rival)
                .collect();
            has_changed |= visit(self, index, &rivals);
            let own = self.pairs.partner[index];
            if let Some(at) =
                own.and_then(|own| waiting.iter().rposition(|&request| request == own))
            {
                waiting.remove(at);
            }
        }
        has_changed
    }

    /// How much better all would fit if the response had the rival, and the rival's response its request.
    fn gain(&self, response: usize, rival: usize) -> Option<i32> {
        let own = self.pairs.partner[response]?;
        let here = self.fit(rival, response)? - self.fit(own, response)?;
        match self.pairs.partner[rival] {
            Some(other) => Some(here + self.fit(own, other)? - self.fit(rival, other)?),
            None => Some(here),
        }
    }

    fn swap_if_better(&mut self, response: usize, rivals: &[usize]) -> bool {
        let gains = rivals
            .iter()
            .filter_map(|&rival| Some((self.gain(response, rival)?, rival)));
        let (Some((1.., rival)), Some(own)) = (gains.max(), self.pairs.partner[response]) else {
            return false;
        };
        match self.pairs.partner[rival] {
            Some(other) => self.join(own, other),
            None => self.pairs.partner[own] = None,
        }
        self.join(rival, response);
        true
    }

    fn mark_if_close(&mut self, response: usize, rivals: &[usize]) -> bool {
        let Some(own) = self.pairs.partner[response] else {
            return false;
        };
        let content = |index: usize| content(&self.halves[index]);
        for &rival in rivals {
            let other = self.pairs.partner[rival];
            // Between two equal requests, or two equal responses, a swap changes nothing.
            let matters = content(rival) != content(own)
                && other.is_none_or(|other| content(other) != content(response));
            if matters
                && self
                    .gain(response, rival)
                    .is_some_and(|gain| gain > -MARGIN)
            {
                for index in [own, response, rival].into_iter().chain(other) {
                    self.pairs.is_guess[index] = true;
                }
            }
        }
        false
    }

    /// `None` if the response names another request, by its key or its URL.
    fn url_fit(&self, request: usize, response: usize) -> Option<i32> {
        let (request, response) = (&self.halves[request], &self.halves[response]);
        if !request.key.is_empty() && !response.key.is_empty() && request.key != response.key {
            return None;
        }
        if response.url.is_empty() {
            return Some(0);
        }
        let [asked, answered] = [request, response].map(|half| Url::from(&*half.url));
        // A reporter may have blanked an id in one of the two.
        let [asked_end, answered_end] =
            [&asked, &answered].map(|url| url.path().rsplit('/').next());
        match asked.target() == answered.target() {
            true => Some(SAME_URL),
            false => (asked_end == answered_end).then_some(0),
        }
    }

    /// The share of the request's names that come back, in percent, and what the URL and status add.
    fn fit(&self, request: usize, response: usize) -> Option<i32> {
        let url_fit = self.url_fit(request, response)?;
        let words = |index: usize| {
            Some(
                self.words
                    .get(&index)?
                    .get_or_init(|| words(&self.halves[index])),
            )
        };
        let (sent, returned) = (words(request)?, words(response)?);
        let repeated = sent.iter().filter(|(word, _)| returned.contains_key(*word));
        let share = 100 * repeated.map(|(_, weight)| weight).sum::<i32>()
            / sent.values().sum::<i32>().max(1);
        Some(url_fit + share - oddness(&self.halves[request], &self.halves[response]))
    }
}

/// The points that a status costs for being unusual with the method.
fn oddness(request: &Half, response: &Half) -> i32 {
    let Start::Status(status, _) = response.start else {
        return 0;
    };
    match (request.method().unwrap_or_default(), status) {
        ("GET", 201 | 202 | 204 | 409 | 422) | ("DELETE", 201) => 40,
        ("POST", 404) | ("GET", 400) => 10,
        _ => 0,
    }
}

fn words(half: &Half) -> Words<'_> {
    fn split(text: &str) -> impl DoubleEndedIterator<Item = &str> {
        let is_in_word = |character: char| character.is_alphanumeric() || "-_".contains(character);
        text.split(move |character| !is_in_word(character))
            .filter(|word| !word.is_empty())
    }
    let content = &half.body.content[..half.body.content.len().min(BODY_START)];
    let body = content
        .utf8_chunks()
        .next()
        .map_or("", |chunk| chunk.valid());
    if half.side() == Side::Response {
        let headers = half.headers.iter().flat_map(|(_, value)| split(value));
        return split(body).chain(headers).map(|word| (word, 0)).collect();
    }
    let (path, query) = half.url.split_once('?').unwrap_or((&half.url, ""));
    let path = path
        .split_once("://")
        .map_or(path, |(_, rest)| rest.trim_start_matches(|c| c != '/'));
    // The service's own name may be in any of its answers.
    let host = half.headers.get("host").unwrap_or_default();
    let values = query.split('&').filter_map(|pair| pair.split_once('='));
    let names = split(path)
        .chain(values.flat_map(|(_, value)| split(value)))
        .chain(split(body));
    let names = names
        .filter(|word| word.len() >= 4 && !host.contains(word) && !COMMON_WORDS.contains(word));
    let mut words: Words = names.take(NAME_LIMIT).map(|word| (word, 1)).collect();
    // The end of the path is most often the object's id, and a server may repeat the client's id for a request.
    let ids = half
        .headers
        .iter()
        .filter(|(name, _)| name.to_ascii_lowercase().ends_with("request-id"));
    let ids = ids
        .filter_map(|(_, id)| split(id).next())
        .chain(split(path).next_back());
    let weight = (words.len() as i32 / 2).max(3);
    words.extend(ids.filter(|id| id.len() >= 3).map(|id| (id, weight)));
    words
}
