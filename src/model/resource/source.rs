//! Where the evidence on a resource came from, which decides what it can prove.

use serde::{Deserialize, Serialize};

use crate::model::exchange::{ExchangeId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Recorded", into = "Recorded")]
pub enum Source {
    /// A call that the plugin tap heard. Its steps, its errors and its time are all known.
    Tap(ProviderCall),
    /// A plan, a state or a configuration. They have values, but no errors and no times.
    #[default]
    Plan,
    /// A debug log, with the exchanges that it shows to be the call's. It may have made others.
    Log(Vec<ExchangeId>),
}

impl Source {
    pub fn is_tap(&self) -> bool {
        matches!(self, Self::Tap(_))
    }

    pub fn logged_exchanges(&self) -> &[ExchangeId] {
        match self {
            Self::Log(exchanges) => exchanges,
            Self::Tap(_) | Self::Plan => &[],
        }
    }
}

/// While it lasted, requests from `instance` may have been made for this resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProviderCall {
    pub instance: String,
    pub started: Timestamp,
    pub ended: Timestamp,
    /// The instance had connected to the proxy by then, if only through a tunnel.
    #[serde(default)]
    pub used_proxy: bool,
    /// From the tap to the recorder, at a call's start: its answers must wait for its end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_return_secret: bool,
}

/// The fields that stand for a source in a recording.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Recorded {
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<ProviderCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exchanges: Option<Vec<ExchangeId>>,
}

impl From<Recorded> for Source {
    fn from(Recorded { call, exchanges }: Recorded) -> Self {
        call.map(Self::Tap)
            .or(exchanges.map(Self::Log))
            .unwrap_or_default()
    }
}

impl From<Source> for Recorded {
    fn from(source: Source) -> Self {
        let (call, exchanges) = match source {
            Source::Tap(call) => (Some(call), None),
            Source::Plan => (None, None),
            Source::Log(exchanges) => (None, Some(exchanges)),
        };
        Self { call, exchanges }
    }
}
