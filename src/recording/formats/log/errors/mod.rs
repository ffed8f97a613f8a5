//! What a log says went wrong: providers' diagnostics, Terraform's errors and panics.
//!
//! One error is told up to three times: by the provider, with the resource's type; by Terraform's
//! graph walk, with its address; and on the console, with both. They become one record here.

mod console;
mod lines;
mod step;

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::envelope::{Entry, LogOrigin};
use crate::model::resource::{Action, Diagnostic, Mode, Phase, ResourceChange, without_keys};
use crate::terraform::plans::addressed;
use crate::wire::pattern::pattern;

/// The address in Terraform's words on an inconsistent result, or before all else, as up to 0.11.
static IN_TEXT: LazyLock<Regex> = pattern!(
    r"When (?:applying changes to|expanding the plan for) ([^ ]+?),? |\A((?:module\.[^ .]+\.)*(?:data\.)?[a-z0-9]+_[a-z0-9_]+\.[A-Za-z_][A-Za-z0-9_-]*(?:\[[^ \]]+\])?)(?: \(destroy\))?: "
);
/// What Terraform says of each call that was in flight when a provider died.
static NO_ANSWER: LazyLock<Regex> = pattern!(
    r"\APlugin did not respond|\ARequest cancelled|\APlugin error|plugin crashed!|rpc error: code = (?:Unavailable|Canceled)"
);
/// So many of the latest errors are compared with one that may repeat them.
const LOOK_BACK: usize = 200;

pub struct LoggedError {
    /// Of its first telling.
    pub origin: LogOrigin,
    /// `tf_req_id`, if the provider logged it.
    pub call: String,
    /// It is from the text around a log, so its place says nothing about when it happened.
    pub is_pasted: bool,
    /// With at least one diagnostic.
    pub change: ResourceChange,
    /// Of a crash: the resources that Terraform got no answer for.
    unanswered: HashSet<String>,
}

#[derive(Default)]
struct Errors {
    all: Vec<LoggedError>,
    /// By run and address.
    applying: HashMap<(usize, String), Action>,
    /// The run that is being read, and the phase that its graph walk stands for.
    walk: Option<(usize, Phase)>,
}

/// In the order of the log.
pub fn read(entries: &[Entry]) -> Vec<LoggedError> {
    let mut errors = Errors::default();
    for entry in entries {
        errors.follow_progress(entry);
        let _read = errors
            .read_panic(entry)
            .or_else(|| errors.read_diagnostic(entry))
            .or_else(|| errors.read_graph_error(entry));
        errors.read_console(entry);
    }
    errors.all
}

impl Errors {
    fn recent(&mut self, entry: &Entry) -> impl Iterator<Item = &mut LoggedError> + use<'_> {
        let run = entry.origin.run;
        self.all
            .iter_mut()
            .rev()
            .take(LOOK_BACK)
            .take_while(move |known| known.origin.run == run)
    }

    /// Adds one of Terraform's own tellings, or completes an earlier telling with it.
    fn add(&mut self, mut error: LoggedError, address: Option<&str>) {
        let said = error.text();
        let in_text = IN_TEXT
            .captures(&said)
            .and_then(|found| found.get(1).or(found.get(2)));
        let address = address.or(in_text.map(|found| found.as_str()));
        let run = error.origin.run;
        let action =
            address.and_then(|address| self.applying.get(&(run, address.to_owned())).copied());
        let named = address.map(addressed).unwrap_or_default();
        let start = self.all.len().saturating_sub(LOOK_BACK);
        let mut recent = Vec::from_iter(
            self.all[start..]
                .iter_mut()
                .filter(|known| known.origin.run == run || error.is_pasted),
        );
        if NO_ANSWER.is_match(&said)
            && let Some(crash) = recent.iter_mut().rfind(|known| known.is_crash())
        {
            return crash.add_unanswered(named);
        }
        if let Some(at) = error.earlier_telling(&recent, &named) {
            return recent[at].complete(error, named, action);
        }
        let walk = self
            .walk
            .filter(|(walk_run, _)| *walk_run == run && !error.is_pasted);
        let phase = Some(error.change.phase)
            .filter(|own| *own != Phase::Other)
            .or(walk.map(|(_, phase)| phase));
        error.change = ResourceChange {
            diagnostics: error.change.diagnostics,
            ..named
        };
        (error.change.phase, error.change.action) = step::of(&error.change, phase, action);
        // Such as a failed `init`.
        if address.is_none() && error.is_pasted {
            (error.change.phase, error.change.type_name) = (Phase::Other, "Terraform".into());
        }
        if error.is_interrupt() {
            let only = &mut error.change.diagnostics[0];
            (only.summary, only.error) = (Diagnostic::INTERRUPTED.to_owned(), false);
        }
        self.all.push(error);
    }
}

impl LoggedError {
    fn new(entry: &Entry, summary: &str, detail: &str) -> Self {
        let diagnostic = Diagnostic {
            error: true,
            summary: summary.trim().to_owned(),
            detail: detail.trim().to_owned(),
            pointer: None,
        };
        Self {
            origin: entry.origin.clone(),
            call: String::new(),
            is_pasted: false,
            unanswered: HashSet::default(),
            change: ResourceChange {
                diagnostics: vec![diagnostic],
                phase: Phase::Other,
                ..ResourceChange::default()
            },
        }
    }

    fn is_interrupt(&self) -> bool {
        self.change.diagnostics[0].summary == "execution halted"
    }

    pub fn was_interrupted(&self) -> bool {
        self.change
            .diagnostics
            .iter()
            .any(|own| own.summary == Diagnostic::INTERRUPTED)
    }

    /// Its index among `recent`. `named` has the resource that this telling names, if any.
    fn earlier_telling(&self, recent: &[&mut Self], named: &ResourceChange) -> Option<usize> {
        let is_told = |known: &Self| {
            known
                .change
                .diagnostics
                .iter()
                .any(|own| is_same_error(own, self))
        };
        let is_same_resource = |known: &Self| match (&known.change.address, &named.address) {
            (Some(known), Some(address)) => known == address || without_keys(known) == *address,
            (_, address) => address.is_none(),
        };
        let awaits_address = |known: &Self| {
            let type_name = &known.change.type_name;
            known.change.address.is_none()
                && (type_name.is_empty() || *type_name == named.type_name)
        };
        let same = recent.iter().position(|known| {
            (is_told(known)
                || self.is_interrupt()
                || (known.was_interrupted() && NO_ANSWER.is_match(&self.text())))
                && is_same_resource(known)
        });
        same.or_else(|| {
            recent
                .iter()
                .position(|known| is_told(known) && awaits_address(known))
        })
    }

    /// Takes from a later telling what this one lacks.
    fn complete(&mut self, mut later: Self, named: ResourceChange, action: Option<Action>) {
        let known = &mut self.change;
        if known.address.is_none() && named.address.is_some() {
            (known.address, known.type_name, known.mode) =
                (named.address, named.type_name, named.mode);
        }
        if let Some(action) = action.filter(|_| {
            known.mode == Mode::Managed && matches!(known.phase, Phase::Apply | Phase::Other)
        }) {
            (known.phase, known.action) = (Phase::Apply, action);
        }
        let told = later.change.diagnostics.remove(0);
        let mut alike = known
            .diagnostics
            .iter_mut()
            .filter(|own| own.summary == told.summary)
            .peekable();
        let is_alike = alike.peek().is_some();
        match alike.find(|own| {
            own.detail.is_empty()
                || own
                    .detail
                    .split_whitespace()
                    .eq(told.detail.split_whitespace())
        }) {
            Some(own) => {
                (own.detail, own.pointer) = (told.detail, own.pointer.take().or(told.pointer))
            }
            // Terraform has one of these for each attribute.
            None if is_alike && told.detail.starts_with("When ") => known.diagnostics.push(told),
            None => {}
        }
    }

    /// Any of the calls in flight may have been the one that crashed, so only a lone one is named.
    fn add_unanswered(&mut self, resource: ResourceChange) {
        self.unanswered
            .extend(resource.address.as_deref().map(without_keys));
        let change = &mut self.change;
        if self.unanswered.len() > 1 {
            (change.address, change.type_name) = (None, change.provider.clone());
        } else if change.address.is_none() && resource.address.is_some() {
            (change.address, change.type_name, change.mode) =
                (resource.address, resource.type_name, resource.mode);
        }
    }

    pub fn is_crash(&self) -> bool {
        self.change
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.summary == Diagnostic::CRASHED)
    }

    /// All that it says, on one line.
    pub fn text(&self) -> String {
        let parts = self
            .change
            .diagnostics
            .iter()
            .flat_map(|own| [&own.summary, &own.detail]);
        parts
            .flat_map(|part| part.split_whitespace())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// One telling may stop at the end of the first line, or go on with the detail.
fn is_same_error(known: &Diagnostic, other: &LoggedError) -> bool {
    let [known, other] = [known, &other.change.diagnostics[0]]
        .map(|diagnostic| diagnostic.summary.split_whitespace());
    known
        .zip(other)
        .all(|(a, b)| a.trim_end_matches(':') == b.trim_end_matches(':'))
}
