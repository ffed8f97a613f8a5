//! What a log says went wrong: providers' diagnostics, Terraform's errors and panics.
//!
//! One error is told up to three times: by the provider, with the resource's type; by Terraform's
//! graph walk, with its address; and on the console, with both. They become one record here.

use foldhash::{HashMap, HashSet};

use super::envelope::{Entry, Origin};
use super::{Pattern, pattern};
use crate::body::pointer;
use crate::interchange::terraform::addressed;
use crate::resource::{Action, Diagnostic, Phase, ResourceChange, without_keys};

const DIAGNOSTIC: &str = "Response contains error diagnostic";
static VERTEX: Pattern =
    pattern!(r#"\Avertex "(.+?)(?: \((expand|destroy|close|orphan|import)[^)]*\))?" error: (.*)"#);
/// Terraform 0.12 and 0.13.
static EVALUATION: Pattern = pattern!(r"\A(?:[^ ]+: )?eval: \*terraform\.Eval[A-Za-z]+, err: (.*)");
static APPLY_ERRORED: Pattern =
    pattern!(r"\A([^ ]+): apply errored, but we're indicating that [^:]+: (.*)");
static APPLYING: Pattern = pattern!(r"\A(.{1,300}): applying the planned ([A-Za-z]+) change");
static CONSOLE_ERROR: Pattern = pattern!(r"(?m)^ *(│ )?Error: (.+)");
static CONSOLE_PLACE: Pattern = pattern!(
    r#"^ *(?:with (.+),|on .+ line [0-9]+(?:, in (resource|data) "([^"]+)" "([^"]+)")?.*|[0-9]+: .*)$"#
);
static INCONSISTENT: Pattern =
    pattern!(r"When (?:applying changes to|expanding the plan for) ([^ ]+?),? ");
static PANIC: Pattern = pattern!(r"(?m)^(?:panic|fatal error): ");
/// What Terraform says of each call that was in flight when a provider died.
static NO_ANSWER: Pattern = pattern!(
    r"\APlugin did not respond|\ARequest cancelled|\APlugin error|plugin crashed!|rpc error: code = (?:Unavailable|Canceled)"
);
static ATTRIBUTE_STEP: Pattern =
    pattern!(r#"(?:AttributeName|ElementKeyString|ElementKeyInt)\("?([^")]*)"?\)"#);
/// So many of the latest errors are compared with one that may repeat them.
const LOOK_BACK: usize = 200;
/// The most lines of an error on the console that are kept.
const DETAIL_LINES: usize = 40;

pub struct LoggedError {
    /// Of its first telling.
    pub origin: Origin,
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
    fn follow_progress(&mut self, entry: &Entry) {
        let run = entry.origin.run;
        if let Some(walk) = entry.first_line().strip_prefix("Starting graph walk: walk") {
            let phase = match walk {
                "Validate" => Phase::Validate,
                "Apply" | "Destroy" => Phase::Apply,
                _ => Phase::Plan,
            };
            self.walk = Some((run, phase));
        } else if entry.origin.source.is_empty()
            && let Some(found) = APPLYING.find(entry.first_line())
        {
            let action = match &found[2] {
                "Create" => Action::Create,
                "Update" => Action::Update,
                "Delete" => Action::Delete,
                _ => Action::Replace,
            };
            self.applying.insert((run, found[1].to_owned()), action);
        }
    }

    fn read_panic(&mut self, entry: &Entry) -> Option<()> {
        let trace = entry.text[PANIC.position(&entry.text)?..].trim_end();
        let is_providers = !entry.origin.source.is_empty() || trace.contains("terraform-p");
        if !is_providers || !trace.contains("\ngoroutine ") {
            return None;
        }
        let is_repeated = self.recent(entry).any(|known| {
            known.is_crash()
                && known.change.diagnostics[0].detail.lines().next() == trace.lines().next()
        });
        if !is_repeated {
            let mut error = LoggedError::new(entry, Diagnostic::CRASHED, trace);
            error.change.provider = provider_name(&entry.origin.source);
            error.change.type_name = error.change.provider.clone();
            error.change.phase = Phase::Other;
            self.all.push(error);
        }
        Some(())
    }

    fn read_diagnostic(&mut self, entry: &Entry) -> Option<()> {
        let fields = entry.fields_after(
            entry
                .text
                .strip_prefix(DIAGNOSTIC)
                .map(|_| DIAGNOSTIC.len())?,
        );
        let mut error = LoggedError::new(
            entry,
            &fields.text("diagnostic_summary"),
            &fields.text("diagnostic_detail"),
        );
        error.call = fields.text("tf_req_id");
        let steps = fields.text("diagnostic_attribute");
        let steps = ATTRIBUTE_STEP.all(&steps);
        let change = &mut error.change;
        change.diagnostics[0].pointer = steps.fold(None, |parent: Option<String>, step| {
            Some(pointer::child(&parent.unwrap_or_default(), &step[1]))
        });
        let is_same_call =
            |known: &&mut LoggedError| !error.call.is_empty() && known.call == error.call;
        if let Some(known) = self.recent(entry).find(is_same_call) {
            known.change.diagnostics.append(&mut change.diagnostics);
            return Some(());
        }
        let (resource, data_source) = (
            fields.text("tf_resource_type"),
            fields.text("tf_data_source_type"),
        );
        let name = provider_name(&entry.origin.source);
        let address = match (&*resource, &*data_source) {
            ("", "") => format!("provider[\"{name}\"]"),
            ("", _) => format!("data.{data_source}.unnamed"),
            _ => format!("{resource}.unnamed"),
        };
        *change = ResourceChange {
            address: None,
            provider: name,
            phase: phase_of(&fields.text("tf_rpc")),
            diagnostics: std::mem::take(&mut change.diagnostics),
            ..addressed(&address)
        };
        change.action = likely_action(change);
        self.all.push(error);
        Some(())
    }

    fn read_graph_error(&mut self, entry: &Entry) -> Option<()> {
        if !entry.origin.source.is_empty() {
            return None;
        }
        let line = entry.first_line();
        if let Some(found) = VERTEX.find(line) {
            let address = found[1].replace("\\\"", "\"");
            if found.get(2).is_some_and(|step| step.as_str() == "destroy") {
                self.applying
                    .insert((entry.origin.run, address.clone()), Action::Delete);
            }
            self.add(LoggedError::new(entry, &found[3], ""), Some(&address));
        } else if let Some(found) = APPLY_ERRORED.find(line) {
            self.add(LoggedError::new(entry, &found[2], ""), Some(&found[1]));
        } else if let Some(found) = EVALUATION.find(line).filter(|_| entry.is_error) {
            self.add(LoggedError::new(entry, &found[1], ""), None);
        } else if entry.is_error && line.starts_with("Error: ") {
            // The output of `terraform apply -json`.
            let fields = entry.fields_after(entry.text.len());
            let diagnostic = fields.0.get("diagnostic")?;
            let text = |key: &str| diagnostic[key].as_str();
            self.add(
                LoggedError::new(entry, text("summary")?, text("detail").unwrap_or_default()),
                text("address"),
            );
        }
        Some(())
    }

    /// `Error: ...` as Terraform prints it, with or without the frame at its left.
    fn read_console(&mut self, entry: &Entry) {
        for found in CONSOLE_ERROR.all(&entry.text) {
            let is_boxed = found.get(1).is_some();
            let after = &entry.text[found.get_match().end()..];
            let is_own = |line: &&str| match is_boxed {
                true => line.trim_start().starts_with('│'),
                false => !line.trim_start().starts_with("Error: ") && !line.starts_with("```"),
            };
            let lines = after.lines().skip(1).take(DETAIL_LINES).take_while(is_own);
            let lines: Vec<_> = lines
                .map(|line| line.trim_start().trim_start_matches('│').trim())
                .collect();
            let places: Vec<_> = lines
                .iter()
                .filter_map(|line| CONSOLE_PLACE.find(line))
                .collect();
            // A provider's messages and bodies can have such a line too.
            if !is_boxed
                && places.is_empty()
                && (entry.is_framed || entry.origin.line > 1 && !entry.text.starts_with("```"))
            {
                continue;
            }
            let address = places
                .iter()
                .find_map(|place| match (place.get(1), place.get(2)) {
                    (Some(address), _) => Some(address.as_str().to_owned()),
                    (_, Some(kind)) if kind.as_str() == "data" => {
                        Some(format!("data.{}.{}", &place[3], &place[4]))
                    }
                    (_, Some(_)) => Some(format!("{}.{}", &place[3], &place[4])),
                    _ => None,
                });
            // Without the frame, nothing tells where the error ends and other text begins.
            let detail = lines
                .iter()
                .filter(|line| is_boxed && !CONSOLE_PLACE.is_in(line));
            let detail = detail.copied().collect::<Vec<_>>().join("\n");
            let error = LoggedError {
                is_pasted: true,
                ..LoggedError::new(entry, &found[2], &detail)
            };
            self.add(error, address.as_deref());
        }
    }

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
        let in_text = INCONSISTENT.find(&said).map(|found| found[1].to_owned());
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
        if NO_ANSWER.is_in(&said)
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
        let same = recent
            .iter()
            .position(|known| is_told(known) && is_same_resource(known));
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
        if let [only] = &mut error.change.diagnostics[..]
            && only.summary == "execution halted"
        {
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

/// `terraform-provider-aws_v5.0.0_x5` as `aws`.
fn provider_name(source: &str) -> String {
    let name = source.strip_prefix("terraform-provider-").unwrap_or(source);
    name.split(['_', '.']).next().unwrap_or_default().to_owned()
}

fn phase_of(rpc: &str) -> Phase {
    let starts = [
        ("Apply", Phase::Apply),
        ("Read", Phase::Read),
        ("Plan", Phase::Plan),
        ("Import", Phase::Import),
        ("Configure", Phase::Configure),
        ("Validate", Phase::Validate),
    ];
    let found = starts.into_iter().find(|(start, _)| rpc.starts_with(start));
    found.map_or(Phase::Other, |(_, phase)| phase)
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
