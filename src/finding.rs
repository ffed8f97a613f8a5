//! What a check reports.

use serde::{Deserialize, Serialize};

use crate::exchange::{ExchangeId, Side};

/// One cause, however often it showed. The serialised fields are a contract with scripts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub blame: Blame,
    /// One line that makes sense alone.
    pub message: String,
    /// The evidence, in ascending order.
    pub exchanges: Vec<ExchangeId>,
    /// A JSON Pointer into the decoded body, also for a field that is missing.
    pub pointer: Option<String>,
    pub resource: Option<String>,
    /// A dotted Terraform path.
    pub attribute: Option<String>,
    /// Where the configuration sets it, if that is at hand.
    pub location: Option<Location>,
    /// The value on its way from the configuration to the state.
    pub trail: Vec<TrailEntry>,
    /// Further facts, a sentence each.
    pub notes: Vec<String>,
    /// What the user can do next.
    pub help: Option<String>,
    /// The places to mark in the traffic, the main one first.
    #[serde(skip)]
    pub marks: Vec<Mark>,
}

impl Finding {
    pub fn new(rule: Rule, severity: Severity, blame: Blame, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity,
            blame,
            message: message.into(),
            exchanges: Vec::new(),
            pointer: None,
            resource: None,
            attribute: None,
            location: None,
            trail: Vec::new(),
            notes: Vec::new(),
            help: None,
            marks: Vec::new(),
        }
    }

    /// The resource, with its place in the configuration if that is known.
    pub fn origin(&self) -> Option<String> {
        let resource = self.resource.as_ref()?;
        Some(match &self.location {
            Some(Location { file, line }) => format!("{resource} at {file}:{line}"),
            None => resource.clone(),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
}

/// A place in one exchange, with a few words to print beside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub exchange: ExchangeId,
    pub place: Place,
    /// Such as `expected integer, found string`.
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A JSON Pointer into a decoded body. One that does not resolve marks a missing field.
    Body(Side, String),
    /// A path, query or header parameter of the request, by name.
    Parameter(String),
}

/// One line of a trail, such as `sent #7 "size": 1`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrailEntry {
    pub step: Step,
    pub exchange: Option<ExchangeId>,
    pub text: String,
}

impl TrailEntry {
    pub fn heading(&self) -> String {
        match self.exchange {
            Some(id) => format!("{:<8} {id}", self.step),
            None => self.step.to_string(),
        }
    }
}

/// Declares an enum whose variants have the same fixed names in text, JSON and settings.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $type {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl $type {
            #[allow(dead_code, reason = "not every enum is listed somewhere")]
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

named! {
    /// Ordered from least to most severe.
    Severity {
        Note = "note",
        Warning = "warning",
        Error = "error",
    }
}

named! {
    Blame {
        Config = "config",
        Provider = "provider",
        Api = "api",
        Unknown = "unknown",
    }
}

named! {
    /// The four places that a value passes.
    Step {
        Configured = "configured",
        Sent = "sent",
        Returned = "returned",
        Stored = "stored",
    }
}

named! {
    Rule {
        MissingField = "missing-field",
        WrongType = "wrong-type",
        InvalidValue = "invalid-value",
        UnknownField = "unknown-field",
        MisspelledField = "misspelled-field",
        ReadOnlyField = "read-only-field",
        MalformedBody = "malformed-body",
        DroppedValue = "dropped-value",
        AlteredValue = "altered-value",
        UnrequestedValue = "unrequested-value",
        UnclearedValue = "uncleared-value",
        IgnoredValue = "ignored-value",
        ChangedType = "changed-type",
        MisreadValue = "misread-value",
        ApiError = "api-error",
        ReadAfterWrite = "read-after-write",
        Throttled = "throttled",
        ConnectionFailed = "connection-failed",
        RejectedUnknown = "rejected-unknown",
        UnsettableAttribute = "unsettable-attribute",
        NeverSent = "never-sent",
    }
}

impl Rule {
    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|rule| rule.name().eq_ignore_ascii_case(name))
    }
}
