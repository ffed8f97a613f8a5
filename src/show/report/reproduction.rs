//! A reproduction's README, and what its trial showed.

use std::collections::BTreeSet;

use super::markdown::{code, inline_code};
use super::replay::{named, reason};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::rerun::replay::Fate;
use crate::rerun::repro::{Reproduction, TrialResult, variables};
use crate::show::document::text;

const MAX_MISSES: usize = 3;

/// A replay of the folder as a stranger would make it.
pub struct TrialOutcome {
    pub result: TrialResult,
    /// One that also had these variables of the user's, if that showed more.
    pub with_variables: Option<(BTreeSet<String>, TrialResult)>,
}

/// A line for the whole, and then one for each finding. The error says why there was no trial.
/// `own` is the report on the folder's recording, whose words name no neighbour.
pub fn verdict(
    proof: &anyhow::Result<TrialOutcome>,
    reproduction: &Reproduction,
    findings: &[&Finding],
    own: &Report,
) -> (String, Vec<String>) {
    let proof = match proof {
        Ok(proof) => proof,
        Err(why) => {
            return (
                format!("was not tried, and may not replay: {why:#}."),
                Vec::new(),
            );
        }
    };
    let result = &proof.result;
    let named = |finding: &Finding| match reproduction.counterpart(finding, own) {
        Some(counterpart) => named(counterpart),
        None => finding.rule.to_string(),
    };
    let is_shown =
        |result: &TrialResult, finding| result.fate(finding, reproduction) == Some(Fate::Remains);
    let count = findings.iter().filter(|own| is_shown(result, own)).count();
    let mut lines = Vec::from_iter(findings.iter().map(|finding| {
        let why = match (result.fate(finding, reproduction), &proof.with_variables) {
            (Some(Fate::Remains), _) => return format!("reproduced: {}", named(finding)),
            (_, Some((names, other))) if is_shown(other, finding) => {
                format!("It needs the reporter's value of {}, which is not in the folder, and is reproduced with that", listed(names))
            }
            (Some(Fate::Untested(shortfall)), _) => format!("In the replay, {}", reason(shortfall)),
            (Some(_), _) => "The provider did not show it on the same answers. It may depend on timing, or on something that was left out".into(),
            (None, _) => "The folder's recording alone does not give it. It needs another resource, another command, a schema or a setting of tfwire's".into(),
        };
        format!("NOT reproduced: {}. {why}.", named(finding))
    }));
    let is_counterpart = |other: &Finding| {
        let mut counterparts = findings
            .iter()
            .filter_map(|finding| reproduction.counterpart(finding, own));
        counterparts.any(|known| (known.rule, &known.attribute) == (other.rule, &other.attribute))
    };
    let surplus = own
        .findings
        .iter()
        .filter(|other| other.severity > Severity::Note && !is_counterpart(other));
    lines.extend(surplus.map(|other| {
        format!(
            "not in the whole run, so perhaps only from cutting it down: {}",
            super::replay::named(other)
        )
    }));
    let misses = result.misses.iter().take(MAX_MISSES);
    lines.extend(misses.map(|miss| format!("missing: an answer to {miss}")));
    let is_whole = count == findings.len() && (count > 0 || result.has_succeeded);
    if !is_whole {
        lines.extend(
            result
                .error
                .iter()
                .map(|error| format!("Terraform said: {error}")),
        );
        let withheld = variables::withheld(&reproduction.excerpt.calls);
        if !withheld.is_empty() && proof.with_variables.is_none() {
            lines.push(format!("missing: the value of {}", listed(withheld)));
        }
        let comments = reproduction.configuration.lines().map(str::trim);
        let left_out = comments.filter_map(|line| line.strip_prefix("# Left out: "));
        lines.extend(left_out.map(|names| format!("missing: the provider's {names}")));
    }
    let whole = match findings.len() {
        0 if is_whole => "was replayed, and the command succeeded.".to_owned(),
        0 => "was replayed, and the command failed.".to_owned(),
        all => format!(
            "was replayed, and reproduces {count} of {}.",
            text::count(all, "finding")
        ),
    };
    (whole, lines)
}

fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(names.into_iter().map(|name| name.as_ref().to_owned())).join(", ")
}

/// `replay` are the words of tfwire's command, and `report` is the bug report.
pub fn readme(
    reproduction: &Reproduction,
    program: &str,
    replay: &[String],
    (whole, lines): &(String, Vec<String>),
    report: &str,
) -> String {
    let is_plain = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_=.".contains(c))
    };
    let quoted = replay.iter().map(|word| match is_plain(word) {
        true => word.into(),
        false => shlex::try_quote(word).unwrap_or_default(),
    });
    let commands = format!(
        "{program} init\ntfwire {}\n",
        text::printable(&Vec::from_iter(quoted).join(" "))
    );
    let mut readme = format!(
        "# Reproduce this\n\n\
         It needs tfwire, and no account: every answer comes from `recording.jsonl`. In a copy of this folder:\n\n{}\n",
        code(&commands).replacen("text", "sh", 1)
    );
    let given = variables::to_give(&reproduction.excerpt.calls)
        .into_values()
        .flatten();
    let given = Vec::from_iter(given.map(|(name, value)| inline_code(&format!("{name}={value}"))));
    if !given.is_empty() {
        readme += &format!("The replay gives the provider {}.\n\n", given.join(", "));
    }
    readme += "To try a fix, put your build in `dev_overrides` and add `--lenient` after `replay`. The summary then says which findings are gone.\n\n";
    match lines.is_empty() {
        true => {
            readme += &format!(
                "When it was exported, this folder {}\n\n",
                text::printable(whole)
            )
        }
        false => {
            let lines = String::from_iter(
                lines
                    .iter()
                    .map(|line| format!("{}\n", text::printable(line))),
            );
            readme += &format!(
                "When it was exported, this folder {whole}\n\n{}\n",
                code(&lines)
            );
        }
    }
    readme + report
}
