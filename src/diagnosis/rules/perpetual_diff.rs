use super::definition::Definition;
use super::trail;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};

pub const RULE: Definition = Definition {
    name: "perpetual-diff",
    summary: "a change was applied, and will be planned again",
    detail: "\
The state does not hold what was applied, and no other rule says where the value was lost. The finding \
shows the four steps. It also covers a configuration that makes a new value in each run, as \
`timestamp()` does, and a result that Terraform refused as inconsistent, which is an error. Otherwise it \
is a warning, or a note until a plan confirms it.",
    example: "\
configured   rule.0.priority = 10
sent     #2  PUT /rules   \"order\": 10
stored       rule.0.priority = 1",
    next_step: "\
Compare the steps above. `tfwire show --resource`, with its address, has the exchanges.",
    step: Step::Stored,
    is_fallback: true,
    ..Definition::BLANK
};

pub fn describe_regenerated(finding: Finding, value: &ValueEvidence, function: &str) -> Finding {
    finding
        .saying(format!("`{}` is made with `{function}()`, which gives a new value in every run", value.name()))
        .with_help("Use a value that is kept in the state, as of `time_static` or `random_uuid`, or list it in `ignore_changes`.")
}

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let (name, wanted, stored) = (value.name(), value.show_wanted(), value.show_stored());
    let finding = Finding {
        cause: value.top_cause(),
        ..finding
    };
    let finding = match (finding.blame, finding.severity) {
        (Blame::Provider, _) => finding
            .saying(format!("the plan promised that `{name}` would be {wanted}, and the apply made it {stored}"))
            .with_help("Report it to the provider, whose plan should leave the value unknown."),
        (_, Severity::Error) => finding.saying(format!("`{name}` was planned as {wanted} and stored as {stored}, which Terraform refuses as inconsistent")),
        (_, Severity::Warning) => finding.saying(format!("`{name}` was applied as {wanted}, and the state has {stored}")),
        (_, Severity::Note) => Finding { notes: Vec::new(), ..finding }.saying(format!("`{name}` was applied as {wanted}, and the state has {stored}; a plan will show whether that matters")),
    };
    finding.with_note(trail::differing_key(value))
}
