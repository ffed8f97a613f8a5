//! What a check reports.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::model::exchange::{ExchangeId, Side};
use crate::model::resource::in_unit;
use crate::wire::value::Fingerprint;

/// One cause, however often it showed. The serialised fields are a contract with scripts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub(super) verdict: Verdict,
    /// One line that makes sense alone.
    pub message: String,
    /// The evidence, in ascending order.
    pub exchanges: Vec<ExchangeId>,
    /// A JSON Pointer into the decoded body, also for a field that is missing. `/NAME` for a parameter.
    pub pointer: Option<String>,
    /// The first of `resources`.
    pub resource: Option<String>,
    /// Every resource that it stands for.
    pub resources: Vec<String>,
    /// The folder that Terraform worked in, if the run has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// A dotted Terraform path.
    pub attribute: Option<String>,
    /// Where the configuration sets it, if that is at hand.
    pub location: Option<Location>,
    /// The user's own line that gave the value, if that is another: a module's argument, a variable, a default tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_at: Option<Location>,
    /// The configured value's text, or its first item's, by which that line is found.
    #[serde(skip)]
    pub value: Option<String>,
    /// In a suite, the files that show it. Its exchanges are those of the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// Of a finding about a schema.
    #[serde(skip)]
    pub breach: Option<BreachPlace>,
    /// The value on its way from the configuration to the state.
    pub trail: Vec<TrailEntry>,
    /// The step at which that way breaks, if it is known to.
    #[serde(skip)]
    pub broken: Option<Step>,
    /// Further facts, a sentence each.
    pub notes: Vec<String>,
    /// What the user can do next.
    pub help: Option<String>,
    /// Of a planned change: whether it destroys the resource and makes a new one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forces_replacement: Option<bool>,
    /// Of a resource that failed: the error that Terraform shows for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terraform_error: Option<String>,
    /// An experiment brought it about.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub provoked: bool,
    /// What would put it right, at the first place that it marks in a request.
    #[serde(skip)]
    pub correction: Option<Correction>,
    /// That correction for each of its resources, where an experiment can make it.
    #[serde(skip)]
    pub edits: Vec<RequestCorrection>,
    /// The places to mark in the traffic, the main one first.
    #[serde(skip)]
    pub marks: Vec<Mark>,
    /// Findings of one rule, severity and blame that share this become one. By default it stands
    /// for the `resource` block and the field.
    #[serde(skip)]
    pub cause: Option<Fingerprint>,
    /// It is why the call failed, so the refusal is only its symptom.
    #[serde(skip)]
    pub explains_failure: bool,
}

/// Where a message departs from a description.
#[derive(Clone, Debug, PartialEq)]
pub struct BreachPlace {
    /// The same for one place in the description, whichever host and operation it shows in.
    pub place: Fingerprint,
    pub operation: String,
    /// Its dotted path, without indexes.
    pub field: String,
    /// A field is missing, mistyped or misspelled, which no choice of the user's brings about.
    pub is_of_shape: bool,
    /// It is the API's answer that departs from the API's own description.
    pub is_departure: bool,
}

/// It is given when the finding is made, and can only be read through the finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Verdict {
    pub rule: Rule,
    pub severity: Severity,
    pub blame: Blame,
}

impl Deref for Finding {
    type Target = Verdict;

    fn deref(&self) -> &Verdict {
        &self.verdict
    }
}

impl Finding {
    pub fn new(rule: Rule, severity: Severity, blame: Blame, message: impl Into<String>) -> Self {
        Self {
            verdict: Verdict {
                rule,
                severity,
                blame,
            },
            unit: None,
            message: message.into(),
            exchanges: Vec::new(),
            pointer: None,
            resource: None,
            attribute: None,
            location: None,
            set_at: None,
            value: None,
            files: Vec::new(),
            breach: None,
            trail: Vec::new(),
            broken: None,
            notes: Vec::new(),
            help: None,
            marks: Vec::new(),
            resources: Vec::new(),
            forces_replacement: None,
            terraform_error: None,
            provoked: false,
            correction: None,
            edits: Vec::new(),
            cause: None,
            explains_failure: false,
        }
    }

    pub fn saying(self, message: String) -> Self {
        Self { message, ..self }
    }

    pub fn with_note(mut self, note: impl Into<Option<String>>) -> Self {
        self.notes.extend(note.into());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds the lines, and their exchanges as evidence.
    pub fn with_trail(mut self, trail: impl IntoIterator<Item = TrailEntry>) -> Self {
        for entry in trail {
            self.exchanges.extend(entry.exchange);
            self.trail.push(entry);
        }
        self
    }

    /// Points at a field of a response.
    pub fn marking_answer(mut self, exchange: ExchangeId, pointer: &str, label: &str) -> Self {
        self.exchanges.push(exchange);
        self.pointer.get_or_insert_with(|| pointer.into());
        let place = Place::Body(Side::Response, pointer.into());
        self.marks.push(Mark {
            exchange,
            place,
            label: label.into(),
        });
        self
    }

    pub fn corrected_by(mut self, correction: impl Into<Option<Correction>>) -> Self {
        self.correction = correction.into();
        self
    }

    /// It has nothing to add to the error that Terraform has shown.
    pub fn only_repeats_terraform(&self) -> bool {
        let has_evidence =
            !self.trail.is_empty() || !self.notes.is_empty() || !self.marks.is_empty();
        self.terraform_error.is_some() && self.blame == Blame::Unknown && !has_evidence
    }

    /// Its resources as the reports name them, each with its unit if the run has several.
    pub fn labels(&self) -> impl Iterator<Item = String> {
        self.resources
            .iter()
            .map(|address| in_unit(self.unit.as_deref(), address))
    }

    /// Such as `a.yaml and 3 more files`.
    pub fn files_in_short(&self) -> Option<String> {
        Some(match &self.files[..] {
            [] => return None,
            [only] => only.clone(),
            [first, _] => format!("{first} and 1 more file"),
            [first, others @ ..] => format!("{first} and {} more files", others.len()),
        })
    }

    pub fn is_about(&self, label: &str) -> bool {
        self.labels().any(|own| own == label)
    }

    /// The resource, with its place in the configuration if that is known.
    pub fn origin(&self) -> Option<String> {
        let resource = self.labels().next()?;
        let place = |own: &Location| format!("{}:{}", own.file, own.line);
        Some(
            match (
                self.set_at.as_ref().map(place),
                self.location.as_ref().map(place),
            ) {
                (Some(source), Some(used)) => {
                    format!("{resource}, set at {source} and used at {used}")
                }
                (Some(only), None) | (None, Some(only)) => format!("{resource} at {only}"),
                (None, None) => resource,
            },
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    /// The nearest file and line that are in the repository, from its root.
    #[serde(skip)]
    pub in_repository: Option<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Correction {
    Set(serde_json::Value),
    /// To this name, in the same place.
    Rename(String),
    Remove,
}

/// A correction of one request.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestCorrection {
    pub exchange: ExchangeId,
    pub pointer: String,
    pub correction: Correction,
    /// What the body calls the object, which tells it from the requests of other resources.
    pub object_name: Option<String>,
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
    /// The field that it quotes.
    #[serde(skip)]
    pub place: Option<Place>,
}

impl TrailEntry {
    pub fn new(step: Step, exchange: Option<ExchangeId>, text: String) -> Self {
        Self {
            step,
            exchange,
            text,
            place: None,
        }
    }

    /// Says which field of the answer it quotes.
    pub fn quoting_answer(self, pointer: Option<&str>) -> Self {
        let place = pointer.map(|at| Place::Body(Side::Response, at.into()));
        Self { place, ..self }
    }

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

/// A rule, by its name. `check::rules` has them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Rule(pub &'static str);

impl Rule {
    pub fn name(self) -> &'static str {
        self.0
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.0)
    }
}
