//! What a recording takes over from earlier ones. It holds no value, so it can leak none.

use serde::{Deserialize, Serialize};

use crate::model::exchange::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    /// A JSON Pointer into the resource's values. The empty one says that the whole configuration was applied.
    pub attribute: String,
    /// When the apply or the import began.
    pub time: Timestamp,
    pub outcome: PastOutcome,
    /// The other resource whose write wiped or overwrote the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

/// What last became of an attribute, under the configuration that it still has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PastOutcome {
    NotSent,
    NotCleared,
    /// It was sent, and no answer told of it.
    Unread,
    /// It was sent, and only the write's own answer had it.
    Echoed,
    /// It was sent, and an answer had another value or none.
    Contradicted,
    /// A read had it as it was wanted.
    Held,
    /// It was not set, and the API gave it a value.
    FilledIn,
    Imported,
    /// Another resource's write changed it, which that resource's configuration does not ask for.
    Wiped,
    /// Another resource wrote its own configured value.
    Overwritten,
    #[serde(other)]
    Unknown,
}
