use std::fmt;

use serde::{Deserialize, Serialize};

use super::Payload;

/// What an experiment did to a request or a response. The message itself is as it was passed on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alteration {
    pub changes: Vec<Change>,
    /// The body as it arrived, if it was edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Payload>,
}

/// Places are JSON Pointers into the decoded body. A fault is noted on its request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Change {
    Set {
        pointer: String,
    },
    Rename {
        from: String,
        pointer: String,
    },
    Remove {
        pointer: String,
    },
    /// The request was answered with this status, and not passed on.
    Status {
        status: u16,
    },
    /// The connection was reset, and the request not passed on.
    Reset,
    Delay {
        milliseconds: u64,
    },
    /// Made by a later version.
    #[serde(other)]
    Unknown,
}

impl Change {
    /// The place that an edit leaves its result at.
    pub fn pointer(&self) -> Option<&str> {
        match self {
            Self::Set { pointer } | Self::Rename { pointer, .. } | Self::Remove { pointer } => {
                Some(pointer)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set { pointer } => write!(f, "set {pointer}"),
            Self::Rename { from, pointer } => write!(f, "rename {from} to {pointer}"),
            Self::Remove { pointer } => write!(f, "remove {pointer}"),
            Self::Status { status } => write!(f, "answer {status}"),
            Self::Reset => write!(f, "reset the connection"),
            Self::Delay { milliseconds } => {
                let delay = std::time::Duration::from_millis(*milliseconds);
                write!(f, "delay by {delay:?}")
            }
            Self::Unknown => write!(f, "an unknown change"),
        }
    }
}
