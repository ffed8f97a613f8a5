use crate::diagnosis::calls::problem::ProblemKind;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::failures::contract;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::rules::trail;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "outside-change",
    summary: "the API's object changed or vanished since the state was written, and the plan undoes that",
    detail: "\
The state agreed with the configuration until the refresh. So nobody edited the configuration: someone \
or something changed the object, or the API never kept the value and the provider did not look. It is a \
warning. Who made the change is in the API's audit log, if anywhere, so the blame is unknown. It is not \
said of a value that a recorded or remembered apply left out, wiped or never read back.

The provider is to blame if it keeps an object that is gone, or drops one over a read that merely failed.",
    example: "\
configured   size = \"small\"
returned #2  GET /servers/7   \"size\": \"large\"
stored       size = \"large\"   (before the refresh: \"small\")",
    next_step: "\
Apply to undo it, or copy the value into the configuration to keep it. If it comes back, record an apply \
and the plan after it.",
    of_call: Some(detect_deletion),
    step: Step::Returned,
    ..Definition::BLANK
};

pub fn describe(finding: Finding, value: &ValueEvidence) -> Finding {
    let Some((call, attribute)) = value.of.call.zip(value.attribute()) else {
        return finding;
    };
    let now = value.show_stored();
    let what = match attribute.prior.filter(|prior| !prior.is_blank()) {
        _ if attribute.sensitive => "was changed".to_owned(),
        None => format!("was set to {now}"),
        Some(_) if attribute.stored.is_none_or(|stored| stored.is_blank()) => {
            "was removed".to_owned()
        }
        Some(prior) => format!("was changed from {} to {now}", value.show(prior)),
    };
    let field = attribute.field;
    // A list of blocks is one change, however many fields it has, and `tags_all` repeats each key of `tags`.
    let part = if field.row.is_some() {
        field.top()
    } else {
        field.name()
    };
    Finding {
        message: format!(
            "`{}` {what} outside Terraform, and the plan undoes that",
            value.name()
        ),
        cause: field
            .parent_key()
            .map(|_| fingerprint((call.block(), part.key()))),
        ..finding.with_note(trail::differing_key(value))
    }
}

fn detect_deletion(evidence: &Evidence) -> Option<Finding> {
    let call = evidence.call?;
    let finding = match contract::ignored_absence(evidence) {
        Some(incident) => RULE
            .finding(Severity::Warning, Blame::Provider, "the object is gone, and the provider keeps it in the state, so no plan creates it again")
            .with_trail([trail::refusal(evidence, incident)])
            .with_help("Apply with `-replace`, or use `terraform state rm`, and report it to the provider."),
        None if call.dropped_resource() && !call.is_import() => dropped(evidence),
        None => return None,
    };
    Some(finding.with_note(call.change.id().map(|id| format!("Its id was {id}."))))
}

fn dropped(evidence: &Evidence) -> Finding {
    let last = evidence.digests.last().map(|digest| digest.id);
    let not_found = evidence
        .incidents
        .iter()
        .rfind(|incident| incident.problem.kind == ProblemKind::NotFound);
    let refusal = not_found.or(evidence
        .incidents
        .last()
        .filter(|incident| Some(incident.digest.id) == last));
    let entry = match refusal {
        Some(incident) => Some(trail::refusal(evidence, incident)),
        None => evidence
            .traffic
            .reads
            .last()
            .map(|read| trail::answer(read, "(the last answer)")),
    };
    let finding = match refusal.map(|incident| incident.problem.kind) {
        // None of these shows that an object is gone.
        Some(ProblemKind::Denied | ProblemKind::Server | ProblemKind::Throttled) => RULE
            .finding(Severity::Warning, Blame::Provider, "the provider took a failed read for a deleted object, so the plan creates it again")
            .with_help("Do not apply: the object may still be there. Report it to the provider."),
        _ => RULE
            .finding(Severity::Warning, Blame::Unknown, "the object is gone, so the plan creates it again")
            .with_help("Apply to create it again, or remove it from the configuration."),
    };
    finding.with_trail(entry)
}
