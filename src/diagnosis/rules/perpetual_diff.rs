use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::check::trail;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::wire::value::fingerprint;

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
    of_value: Some(detect),
    step: Step::Stored,
    is_fallback: true,
    ..Definition::BLANK
};

fn detect(value: &ValueEvidence) -> Option<Finding> {
    let (call, attribute, symptom) = (value.of.call?, value.attribute()?, value.symptom()?);
    let (name, stored) = (value.name(), value.show(attribute.stored));
    let configuration = value.of.run.configuration.filter(|_| value.is_review());
    let function =
        configuration.and_then(|text| text.changing_function(&call.label, &attribute.path(None)));
    // A map may have such a value beside the one that was edited, and all but one are unknown in a plan.
    if let Some(function) =
        function.filter(|function| attribute.unknown || *function == "plantimestamp")
    {
        let message =
            format!("`{name}` is made with `{function}()`, which gives a new value in every run");
        let finding = RULE.about_value(value, Severity::Warning, Blame::Config, message);
        return Some(finding.with_help("Use a value that is kept in the state, as of `time_static` or `random_uuid`, or list it in `ignore_changes`."));
    }
    // A refusal that the provider swallowed explains it.
    if (value.is_review() && value.applied_before().is_none()) || value.of.has_swallowed() {
        return None;
    }
    let wanted = value.show(attribute.wanted);
    let (severity, blame, message) = match (
        value.is_applied() && call.change.strict,
        symptom.is_confirmed,
    ) {
        (true, _) if !attribute.configured => (
            Severity::Error,
            Blame::Provider,
            format!(
                "the plan promised that `{name}` would be {wanted}, and the apply made it {stored}"
            ),
        ),
        (true, _) => (
            Severity::Error,
            Blame::Unknown,
            format!(
                "`{name}` was planned as {wanted} and stored as {stored}, which Terraform refuses as inconsistent"
            ),
        ),
        (false, true) => (
            Severity::Warning,
            Blame::Unknown,
            format!("`{name}` was applied as {wanted}, and the state has {stored}"),
        ),
        (false, false) => (
            Severity::Note,
            Blame::Unknown,
            format!(
                "`{name}` was applied as {wanted}, and the state has {stored}; a plan will show whether that matters"
            ),
        ),
    };
    let mut finding = RULE.about_value(value, severity, blame, message);
    // A note's message leaves it to the next plan.
    finding.notes.retain(|_| severity > Severity::Note);
    let finding = finding.with_note(trail::differing_key(value));
    let finding = Finding {
        cause: Some(fingerprint((call.block(), attribute.top()))),
        ..finding
    };
    Some(match blame {
        Blame::Provider => finding
            .with_help("Report it to the provider, whose plan should leave the value unknown."),
        _ => finding,
    })
}
