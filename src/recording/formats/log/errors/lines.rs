//! The lines in which providers and Terraform tell of an error, and of what they are working on.

use std::sync::LazyLock;

use regex::Regex;

use super::{Errors, LoggedError, likely_action};
use crate::model::resource::{Action, Diagnostic, Phase, ResourceChange};
use crate::recording::formats::log::envelope::Entry;
use crate::terraform::plans::addressed;
use crate::wire::body::pointer;
use crate::wire::pattern::pattern;

const DIAGNOSTIC: &str = "Response contains error diagnostic";
static VERTEX: LazyLock<Regex> =
    pattern!(r#"\Avertex "(.+?)(?: \((expand|destroy|close|orphan|import)[^)]*\))?" error: (.*)"#);
/// Terraform 0.12 and 0.13.
static EVALUATION: LazyLock<Regex> =
    pattern!(r"\A(?:[^ ]+: )?eval: \*terraform\.Eval[A-Za-z]+, err: (.*)");
static APPLY_ERRORED: LazyLock<Regex> =
    pattern!(r"\A([^ ]+): apply errored, but we're indicating that [^:]+: (.*)");
static APPLYING: LazyLock<Regex> = pattern!(r"\A(.+): applying the planned ([A-Za-z]+) change");
static CONSOLE_ERROR: LazyLock<Regex> = pattern!(r"(?m)^ *(│ )?Error: (.+)");
static CONSOLE_PLACE: LazyLock<Regex> = pattern!(
    r#"^ *(?:with (.+),|on .+ line [0-9]+(?:, in (resource|data) "([^"]+)" "([^"]+)")?.*|[0-9]+: .*)$"#
);
static PANIC: LazyLock<Regex> = pattern!(r"(?m)^(?:panic|fatal error): ");
static ATTRIBUTE_STEP: LazyLock<Regex> =
    pattern!(r#"(?:AttributeName|ElementKeyString|ElementKeyInt)\("?([^")]*)"?\)"#);
/// The most lines of an error on the console that are kept.
const DETAIL_LINES: usize = 40;

impl Errors {
    pub(super) fn follow_progress(&mut self, entry: &Entry) {
        let run = entry.origin.run;
        if let Some(walk) = entry.first_line().strip_prefix("Starting graph walk: walk") {
            let phase = match walk {
                "Validate" => Phase::Validate,
                "Apply" | "Destroy" => Phase::Apply,
                _ => Phase::Plan,
            };
            self.walk = Some((run, phase));
        } else if entry.origin.source.is_empty()
            && let Some(found) = APPLYING.captures(entry.first_line())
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

    pub(super) fn read_panic(&mut self, entry: &Entry) -> Option<()> {
        let trace = entry.text[PANIC.find(&entry.text)?.start()..].trim_end();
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

    pub(super) fn read_diagnostic(&mut self, entry: &Entry) -> Option<()> {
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
        let steps = ATTRIBUTE_STEP.captures_iter(&steps);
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

    pub(super) fn read_graph_error(&mut self, entry: &Entry) -> Option<()> {
        if !entry.origin.source.is_empty() {
            return None;
        }
        let line = entry.first_line();
        if let Some(found) = VERTEX.captures(line) {
            let address = found[1].replace("\\\"", "\"");
            if found.get(2).is_some_and(|step| step.as_str() == "destroy") {
                self.applying
                    .insert((entry.origin.run, address.clone()), Action::Delete);
            }
            self.add(LoggedError::new(entry, &found[3], ""), Some(&address));
        } else if let Some(found) = APPLY_ERRORED.captures(line) {
            self.add(LoggedError::new(entry, &found[2], ""), Some(&found[1]));
        } else if let Some(found) = EVALUATION.captures(line).filter(|_| entry.is_error) {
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
    pub(super) fn read_console(&mut self, entry: &Entry) {
        for found in CONSOLE_ERROR.captures_iter(&entry.text) {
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
                .filter_map(|line| CONSOLE_PLACE.captures(line))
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
                .filter(|line| is_boxed && !CONSOLE_PLACE.is_match(line));
            let detail = detail.copied().collect::<Vec<_>>().join("\n");
            let error = LoggedError {
                is_pasted: true,
                ..LoggedError::new(entry, &found[2], &detail)
            };
            self.add(error, address.as_deref());
        }
    }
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
