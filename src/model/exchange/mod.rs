//! One HTTP request and how it ended. These types are also the recording's record layout.

mod alteration;
mod headers;
mod payload;
mod timestamp;
mod url;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use alteration::{Alteration, Change};
pub use headers::Headers;
pub use payload::{Flaw, Payload};
pub use timestamp::Timestamp;
pub use url::Url;

/// A request with its response, its failure, both (a response cut short) or neither (in flight).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    pub request: Request,
    pub response: Option<Response>,
    pub failure: Option<Failure>,
}

impl Exchange {
    pub fn id(&self) -> ExchangeId {
        self.request.id
    }

    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// What an experiment did to one side.
    pub fn alteration(&self, side: Side) -> Option<&Alteration> {
        match side {
            Side::Request => self.request.experiment.as_deref(),
            Side::Response => self.response.as_ref()?.experiment.as_deref(),
        }
    }

    /// The headers and body of one side, if that side exists.
    pub fn message(&self, side: Side) -> Option<(&Headers, &Payload)> {
        match side {
            Side::Request => Some((&self.request.headers, &self.request.body)),
            Side::Response => self.response.as_ref().map(|r| (&r.headers, &r.body)),
        }
    }
}

/// Counted from 1 in order of arrival.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ExchangeId(pub u64);

impl fmt::Display for ExchangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Request,
    Response,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: ExchangeId,
    /// When its first byte arrived.
    pub time: Timestamp,
    pub method: String,
    pub url: Url,
    /// As in HAR: `HTTP/1.1` or `HTTP/2.0`.
    #[serde(default)]
    pub version: String,
    /// The operation's name where the wire gives one, kept so that listing needs no body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// The provider instance that sent it, when the plugin tap started that provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    #[serde(default)]
    pub headers: Headers,
    #[serde(default, skip_serializing_if = "Payload::is_absent")]
    pub body: Payload,
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub trailers: Headers,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub experiment: Option<Box<Alteration>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub id: ExchangeId,
    /// When its last byte arrived.
    pub time: Timestamp,
    pub status: u16,
    /// Only a reason phrase that is not the status's usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default)]
    pub timing: Timing,
    #[serde(default)]
    pub headers: Headers,
    #[serde(default, skip_serializing_if = "Payload::is_absent")]
    pub body: Payload,
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub trailers: Headers,
    /// It is from a log that does not say which of several requests it answers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guessed: bool,
    /// The run went on after it: a log has no error for this refusal, or a cassette has a later success.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tolerated: bool,
    /// It is from a test's cassette, in which a hook may have replaced values.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_test: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub experiment: Option<Box<Alteration>>,
}

impl Response {
    /// Marks a replay's answer to a request that has no equal in the recording.
    pub const REPLAY_HEADER: &str = "X-Tfwire-Replay";
    /// Its value on the answer of the nearest request.
    pub const SUBSTITUTED: &str = "nearest";
}

/// Microseconds spent in each phase. A reused connection has no `connect_us` or `tls_us`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connect_us: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_us: Option<u64>,
    /// From the request's arrival to the response's head.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait_us: Option<u64>,
}

/// An exchange ended without a whole response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub id: ExchangeId,
    pub time: Timestamp,
    pub stage: Stage,
    /// The cause, with the next step where one is known.
    pub message: String,
}

/// Where a connection failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Dns,
    Connect,
    /// The handshake with the API.
    Tls,
    /// The client's handshake with tfwire; the exchange is the `CONNECT` itself.
    ClientTls,
    /// The client went away or gave up first.
    Client,
    /// The API's connection broke after the request was on its way.
    #[serde(other)]
    Transfer,
}
