//! The lines in which providers and Terraform tell of an error, and of what they are working on.

use std::sync::LazyLock;

use regex::Regex;

use super::{Errors, LoggedError, step};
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
    pattern!(r"\A(?:[^ ]+: )?eval: \*terraform\.Eval([A-Za-z]+), err: (.*)");
static APPLY_ERRORED: LazyLock<Regex> =
    pattern!(r"\A([^ ]+): apply errored, but we're indicating that [^:]+: (.*)");
static APPLYING: LazyLock<Regex> = pattern!(r"\A(.+): applying the planned ([A-Za-z]+) change");
static PANIC: LazyLock<Regex> = pattern!(r"(?m)^(?:panic|fatal error): ");
static ATTRIBUTE_STEP: LazyLock<Regex> =
    pattern!(r#"(?:AttributeName|ElementKeyString|ElementKeyInt)\("?([^")]*)"?\)"#);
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
            diagnostics: std::mem::take(&mut change.diagnostics),
            ..addressed(&address)
        };
        let phase = match (phase_of(&fields.text("tf_rpc")), self.walk) {
            // A plan validates once more, with the values that it knows.
            (Phase::Validate, Some((_, walk))) if walk != Phase::Validate => Phase::Plan,
            (phase, _) => phase,
        };
        (change.phase, change.action) = step::of(change, Some(phase), None);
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
            let mut error = LoggedError::new(entry, &found[2], "");
            error.change.phase = phase_of(&found[1]);
            self.add(error, None);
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
        ("Config", Phase::Configure),
        ("Refresh", Phase::Read),
        ("Diff", Phase::Plan),
        ("Validate", Phase::Validate),
    ];
    let found = starts.into_iter().find(|(start, _)| rpc.starts_with(start));
    found.map_or(Phase::Other, |(_, phase)| phase)
}
