//! The requests and responses in a log, before they are paired.

use std::collections::HashMap;
use std::time::Duration;

use super::content;
use super::envelope::{Entry, LogOrigin};
use crate::model::exchange::{Flaw, Headers, Payload, Side};
use crate::model::traffic::UNKNOWN_METHOD;

/// So many of a provider's latest halves may still be waiting for a body that is logged apart.
const LOOK_BACK: usize = 16;
/// A half that has had no body for so long will get none.
const BODY_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Half {
    pub origin: LogOrigin,
    pub start: Start,
    /// What the two halves of an exchange share, as far as the dialect says.
    pub key: String,
    /// `tf_req_id`: the call from Terraform during which it was logged.
    pub call: String,
    /// The request's URL or path, which some dialects repeat with the response.
    pub url: String,
    pub operation: Option<String>,
    pub headers: Headers,
    pub body: Payload,
    /// Its body was logged apart from it, and may be that of another half.
    pub is_doubtful: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum Start {
    Method(String),
    /// With the reason phrase.
    Status(u16, String),
    /// In place of a response: why there was none.
    Error(String),
    #[default]
    Unknown,
}

impl Half {
    pub fn new(entry: &Entry, start: Start) -> Self {
        Self {
            origin: entry.origin.clone(),
            start,
            ..Self::default()
        }
    }

    /// Stands for the request of an answer that was logged without one.
    pub fn missing_request(&self) -> Self {
        Self {
            origin: self.origin.clone(),
            start: Start::Method(UNKNOWN_METHOD.into()),
            url: if self.url.is_empty() {
                "/".into()
            } else {
                self.url.clone()
            },
            call: self.call.clone(),
            operation: self.operation.clone(),
            body: Payload::missing(0, Flaw::Omitted),
            ..Self::default()
        }
    }

    pub fn method(&self) -> Option<&str> {
        match &self.start {
            Start::Method(method) => Some(method),
            _ => None,
        }
    }

    pub fn side(&self) -> Side {
        self.method().map_or(Side::Response, |_| Side::Request)
    }

    pub fn lacks_body(&self) -> bool {
        self.body.flaw == Some(Flaw::Omitted)
    }
}

#[derive(Default)]
pub struct Halves {
    pub all: Vec<Half>,
    /// By side, source and key. Each is also under the empty key.
    indexes: HashMap<(Side, String, String), Vec<usize>>,
}

impl Halves {
    pub fn push(&mut self, half: Half) {
        for key in [Some(""), Some(&*half.key).filter(|key| !key.is_empty())]
            .into_iter()
            .flatten()
        {
            let place = (half.side(), half.origin.source.clone(), key.to_owned());
            self.indexes.entry(place).or_default().push(self.all.len());
        }
        self.all.push(half);
    }

    /// Adds a request and its answer, which were logged as one.
    pub fn push_pair(&mut self, request: Half, answer: Half) {
        let key = format!("pair {}", self.all.len());
        self.push(Half {
            key: key.clone(),
            ..request
        });
        self.push(Half { key, ..answer });
    }

    /// The recent halves that a part which is logged apart from them `fits`, the latest first.
    pub fn awaiting(
        &self,
        side: Side,
        entry: &Entry,
        key: &str,
        fits: impl Fn(&Half) -> bool,
    ) -> Vec<usize> {
        let indexes = self
            .indexes
            .get(&(side, entry.origin.source.clone(), key.to_owned()));
        let recent = indexes.into_iter().flatten().rev().take(LOOK_BACK).copied();
        recent.filter(|&index| fits(&self.all[index])).collect()
    }

    /// Gives the first of the `candidates` a body that was logged apart from it.
    pub fn add_body(&mut self, candidates: &[usize], entry: &Entry, text: &str) -> Option<()> {
        let (&index, others) = candidates.split_first()?;
        let half = &mut self.all[index];
        half.body = content::body(
            &half.headers,
            content::leading_document(text).unwrap_or(text),
            None,
        );
        let (start, url) = (half.start.clone(), half.url.clone());
        // The body may be that of a later response with the same status, so it is paired from here.
        if half.side() == Side::Response {
            half.origin = entry.origin.clone();
        }
        for &other in others {
            let rival = &self.all[other];
            let is_recent = entry.origin.time.since(rival.origin.time) < BODY_DELAY;
            if is_recent && (rival.start != start || rival.url != url) {
                self.all[other].is_doubtful = true;
                self.all[index].is_doubtful = true;
            }
        }
        Some(())
    }
}
