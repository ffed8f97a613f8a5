use serde_json::Value;

use super::definition::Definition;
use super::trail;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::links::attribute::dotted;
use crate::wire::{value, walk};

pub const RULE: Definition = Definition {
    name: "perpetual-diff",
    summary: "a change was applied, and will be planned again",
    detail: "\
The state does not hold what was applied, and no other rule says where the value was lost. The finding \
shows the four steps. It also covers a configuration that makes a new value in each run, as \
`timestamp()` does, and a result that Terraform refused as inconsistent, which is an error. Otherwise it \
is a warning, or a note until a plan confirms it.

The provider is to blame where the wire is as it should be: for a value that the API fills in and every \
plan takes away, for an update that is planned though nothing has changed since a recorded apply, and for an empty block that is never stored. Otherwise the blame is unknown.",
    example: "\
configured   rule.0.priority = 10
sent     #2  PUT /rules   \"order\": 10
stored       rule.0.priority = 1",
    next_step: "\
Compare the steps above. `tfwire show --resource`, with its address, has the exchanges.",
    of_call: Some(detect_recomputed),
    step: Step::Stored,
    is_fallback: true,
    ..Definition::BLANK
};

/// Neither the configuration nor the object has changed since the apply, and the provider plans an update.
fn detect_recomputed(evidence: &Evidence) -> Option<Finding> {
    let call = evidence.call.filter(|_| evidence.only_recomputes())?;
    let refresh = evidence.run.timeline.calls[call.refresh?].change;
    let unknown = &call.change.planned.unknown;
    let attribute = dotted(unknown.iter().find(|at| *at != "/id").or(unknown.first())?);
    evidence
        .applied_as_it_is()
        .filter(|_| filled(&refresh.prior.value) == filled(&refresh.new.value))?;
    let message = format!(
        "nothing has changed since the last apply, and the provider plans to compute `{attribute}` anew"
    );
    let finding = Finding {
        attribute: Some(attribute),
        ..RULE.finding(Severity::Warning, Blame::Provider, message)
    };
    Some(finding.with_help("Report it to the provider, unless a file that it reads has changed."))
}

/// The old SDK's first refresh turns a null into an empty value.
fn filled(state: &Value) -> Vec<(&str, &Value)> {
    let mut leaves = Vec::new();
    walk::each_leaf(state, &mut |name, leaf| leaves.push((name, leaf)));
    leaves.retain(|&(_, leaf)| !value::is_zero(leaf));
    leaves
}

pub fn describe_regenerated(finding: Finding, value: &ValueEvidence, function: &str) -> Finding {
    finding
        .saying(format!("`{}` is made with `{function}()`, which gives a new value in every run", value.name()))
        .with_help("Use a value that is kept in the state, as of `time_static` or `random_uuid`, or list it in `ignore_changes`.")
}

pub fn describe_mispromised(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, wanted, stored) = (value.name(), value.show_wanted(), value.show_stored());
    Finding {
        cause: value.top_cause(),
        ..finding
    }
    .saying(format!(
        "the plan promised that `{name}` would be {wanted}, and the apply made it {stored}"
    ))
    .with_help("Report it to the provider, whose plan should leave the value unknown.")
}

pub fn describe_filled_in(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, stored) = (value.name(), value.show_stored());
    Finding { cause: value.top_cause(), ..finding }
        .saying(format!("`{name}` is not set, so the API makes it {stored}, and every plan takes that away"))
        .with_help("Set it to that value, or list it in `ignore_changes`. Report it: the provider should mark it computed.")
}

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, wanted, stored) = (value.name(), value.show_wanted(), value.show_stored());
    let message = match (finding.severity, value.attribute()) {
        (_, Some(own)) if own.unknown => format!(
            "`{name} = {}` is applied, and every plan leaves it open again",
            value.show_written()
        ),
        (Severity::Warning, Some(own))
            if own.wanted.is_none() && own.stored.is_some_and(Field::is_blank) =>
        {
            format!("the empty block `{name}` is never stored, so every plan adds it again")
        }
        (Severity::Error, _) => format!(
            "`{name}` was planned as {wanted} and stored as {stored}, which Terraform refuses as inconsistent"
        ),
        (Severity::Warning, _) => {
            format!("`{name}` was applied as {wanted}, and the state has {stored}")
        }
        (Severity::Note, _) => format!(
            "`{name}` was applied as {wanted}, and the state has {stored}; a plan will show whether that matters"
        ),
    };
    let mut finding = Finding {
        cause: value.top_cause(),
        message,
        ..finding
    };
    if finding.severity == Severity::Note {
        finding.notes.clear();
    }
    if finding.blame == Blame::Provider {
        finding.help = Some("The API has no part in it. Report it to the provider.".into());
    }
    finding.with_note(trail::differing_key(value))
}
