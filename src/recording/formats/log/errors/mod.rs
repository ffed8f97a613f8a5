//! What a log says went wrong: providers' diagnostics, Terraform's errors and panics.
//!
//! One error is told up to three times: by the provider, with the resource's type; by Terraform's
//! graph walk, with its address; and on the console, with both. They become one record here.

mod lines;

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::envelope::{Entry, LogOrigin};
use crate::model::resource::{Action, Diagnostic, Phase, ResourceChange, without_keys};
use crate::terraform::plans::addressed;
use crate::wire::pattern::pattern;

static INCONSISTENT: LazyLock<Regex> =
    pattern!(r"When (?:applying changes to|expanding the plan for) ([^ ]+?),? ");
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
        let in_text = INCONSISTENT
            .captures(&said)
            .map(|found| found[1].to_owned());
        let address = address.or(in_text.as_deref());
        let run = error.origin.run;
        let action =
            address.and_then(|address| self.applying.get(&(run, address.to_owned())).copied());
        let named = address.map(addressed).unwrap_or_default();

        let start = self.all.len().saturating_sub(LOOK_BACK);
        let recent = self.all[start..].iter_mut();
        let mut recent: Vec<_> = recent
            .filter(|known| known.origin.run == run || error.is_pasted)
            .collect();
        if NO_ANSWER.is_match(&said)
            && let Some(crash) = recent.iter_mut().rfind(|known| known.is_crash())
        {
            return crash.add_unanswered(named);
        }
        let is_told = |known: &LoggedError| {
            known
                .change
                .diagnostics
                .iter()
                .any(|own| is_same_error(own, &error))
        };
        let is_same_resource = |known: &LoggedError| match (&known.change.address, address) {
            (Some(known), Some(address)) => known == address || without_keys(known) == address,
            (_, address) => address.is_none(),
        };
        let awaits_address = |known: &LoggedError| {
            let type_name = &known.change.type_name;
            known.change.address.is_none()
                && (type_name.is_empty() || *type_name == named.type_name)
        };
        let is_interrupt = error.change.diagnostics[0].summary == "execution halted";
        let same = recent
            .iter()
            .position(|known| (is_told(known) || is_interrupt) && is_same_resource(known));
        let same = same.or_else(|| {
            recent
                .iter()
                .position(|known| is_told(known) && awaits_address(known))
        });
        if let Some(known) = same.map(|at| &mut recent[at].change) {
            if known.address.is_none() && address.is_some() {
                (known.address, known.type_name, known.mode) =
                    (named.address, named.type_name, named.mode);
                known.action = action.unwrap_or(known.action);
            }
            if let [only] = &mut known.diagnostics[..]
                && only.detail.is_empty()
                && only.summary == error.change.diagnostics[0].summary
            {
                only.detail = std::mem::take(&mut error.change.diagnostics[0].detail);
            }
            return;
        }
        let walk = self
            .walk
            .filter(|(walk_run, _)| *walk_run == run && !error.is_pasted);
        error.change = ResourceChange {
            phase: walk
                .filter(|_| action.is_none())
                .map_or(Phase::Apply, |(_, phase)| phase),
            diagnostics: error.change.diagnostics,
            ..named
        };
        error.change.action = action.unwrap_or_else(|| likely_action(&error.change));
        // Such as a failed `init`.
        if address.is_none() && error.is_pasted {
            (error.change.phase, error.change.type_name) = (Phase::Other, "Terraform".into());
        }
        if let ([only], true) = (&mut error.change.diagnostics[..], is_interrupt) {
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
                ..ResourceChange::default()
            },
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

/// Where the log does not say what was being applied, the error's first words often do.
fn likely_action(change: &ResourceChange) -> Action {
    let words = change
        .diagnostics
        .iter()
        .flat_map(|own| own.summary.split_whitespace().take(5));
    let start = words.collect::<String>().to_ascii_lowercase();
    match change.phase {
        Phase::Apply if start.contains("creat") => Action::Create,
        Phase::Apply if start.contains("delet") || start.contains("destroy") => Action::Delete,
        Phase::Apply => Action::Update,
        _ => Action::NoOp,
    }
}
