//! A run as checks, reports and replay see it: an index in memory, and bodies on request.

use std::hash::BuildHasher;
use std::time::Duration;

use crate::model::event::Notice;
use crate::model::exchange::{Exchange, ExchangeId, Timestamp, Url};
use crate::model::resource::Removal;
use crate::model::resource::{Provider, ResourceChange};

/// Of a request that a log has only the answer to.
pub const UNKNOWN_METHOD: &str = "UNKNOWN";

pub trait Traffic {
    /// Every exchange, sorted by id.
    fn summaries(&self) -> &[Summary];

    /// Loads one exchange with its headers and bodies.
    fn exchange(&self, id: ExchangeId) -> Option<Exchange>;

    /// What the plugin tap saw, in the order that the provider calls ended.
    fn resources(&self) -> &[ResourceChange] {
        &[]
    }

    /// The provider calls that have begun and not ended, the oldest first. Plans are not among them.
    fn calls_in_flight(&self) -> &[ResourceChange] {
        &[]
    }

    /// What the plans that the plugin tap saw destroy or replace.
    fn removals(&self) -> &[Removal] {
        &[]
    }

    /// When the command began, if that is on record.
    fn started(&self) -> Option<Timestamp> {
        None
    }

    fn providers(&self) -> &[Provider] {
        &[]
    }

    fn notices(&self) -> &[Notice] {
        &[]
    }

    fn summary(&self, id: ExchangeId) -> Option<&Summary> {
        let summaries = self.summaries();
        summaries.get(summaries.binary_search_by_key(&id, |s| s.id).ok()?)
    }

    /// Loads the exchanges one at a time, by id.
    fn exchanges(&self) -> Box<dyn Iterator<Item = Exchange> + '_> {
        Box::new(self.summaries().iter().filter_map(|s| self.exchange(s.id)))
    }
}

/// For a report whose traffic is no longer at hand.
pub struct NoTraffic;

impl Traffic for NoTraffic {
    fn summaries(&self) -> &[Summary] {
        &[]
    }

    fn exchange(&self, _: ExchangeId) -> Option<Exchange> {
        None
    }
}

/// What a list shows of an exchange.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub id: ExchangeId,
    pub method: Box<str>,
    pub url: Url,
    pub operation: Option<Box<str>>,
    pub started: Timestamp,
    /// `None` while in flight.
    pub ended: Option<Timestamp>,
    pub status: Option<u16>,
    pub failed: bool,
    pub request_size: u64,
    pub response_size: u64,
    /// Equal for equal request bodies, within one process.
    pub request_digest: u64,
}

impl Summary {
    pub fn of(exchange: &Exchange) -> Self {
        let (request, response) = (&exchange.request, exchange.response.as_ref());
        let failed_at = exchange.failure.as_ref().map(|failure| failure.time);
        Self {
            id: request.id,
            method: request.method.as_str().into(),
            url: request.url.clone(),
            operation: request.operation.as_deref().map(Into::into),
            started: request.time,
            ended: failed_at.or(response.map(|r| r.time)),
            status: exchange.status(),
            failed: failed_at.is_some(),
            request_size: request.body.size,
            response_size: response.map_or(0, |r| r.body.size),
            request_digest: digest(&request.body.content),
        }
    }
    /// The operation's name, or else the method and the path.
    pub fn label(&self) -> String {
        match &self.operation {
            Some(name) => name.to_string(),
            None if *self.method == *UNKNOWN_METHOD && self.url.path() == "/" => {
                "a request that is not in the log".into()
            }
            None if self.url.path() == "/" => {
                format!("{} {}{}", self.method, self.url.host(), self.url.target())
            }
            None => format!("{} {}", self.method, self.url.path()),
        }
    }

    pub fn duration(&self) -> Option<Duration> {
        self.ended.map(|ended| ended.since(self.started))
    }
}

/// A `request_digest`.
pub fn digest(body: &[u8]) -> u64 {
    foldhash::fast::FixedState::default().hash_one(body)
}

/// Traffic written out by hand, for tests.
#[cfg(test)]
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    summaries: Vec<Summary>,
    exchanges: Vec<Exchange>,
    pub resources: Vec<ResourceChange>,
    pub providers: Vec<Provider>,
    pub notices: Vec<Notice>,
}

#[cfg(test)]
impl Transcript {
    /// Adds `"POST https://..."` with its body and answer, a second after the previous call.
    pub fn call(self, line: &str, sent: &str, status: u16, returned: &str) -> Self {
        use crate::model::exchange::{Payload, Request, Response};

        let (method, url) = line.split_once(' ').unwrap();
        let id = ExchangeId(self.exchanges.len() as u64 + 1);
        let time = Timestamp(0).plus(Duration::from_secs(id.0));
        self.with(Exchange {
            request: Request {
                id,
                time,
                method: method.into(),
                url: url.into(),
                version: "HTTP/1.1".into(),
                body: Payload::whole(sent.to_owned()),
                ..Request::default()
            },
            response: Some(Response {
                id,
                time: time.plus(Duration::from_millis(20)),
                status,
                body: Payload::whole(returned.to_owned()),
                ..Response::default()
            }),
            failure: None,
        })
    }

    pub fn with(mut self, exchange: Exchange) -> Self {
        self.summaries.push(Summary::of(&exchange));
        self.exchanges.push(exchange);
        self
    }
}

#[cfg(test)]
impl Traffic for Transcript {
    fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    fn exchange(&self, id: ExchangeId) -> Option<Exchange> {
        self.exchanges.iter().find(|e| e.id() == id).cloned()
    }

    fn resources(&self) -> &[ResourceChange] {
        &self.resources
    }

    fn providers(&self) -> &[Provider] {
        &self.providers
    }

    fn notices(&self) -> &[Notice] {
        &self.notices
    }
}
