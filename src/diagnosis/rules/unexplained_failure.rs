use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding, Step, TrailEntry};
use crate::diagnosis::rules::definition::Definition;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "unexplained-failure",
    summary: "a resource failed, and no other rule says why",
    detail: "\
The provider returned an error, and none of the resource's requests was refused. Most often the provider \
could not use an answer, or checked something itself after a look-up. The finding has Terraform's error \
and the last exchanges. It is an error.",
    example: "\
the read failed: decoding response: json: cannot unmarshal object into Go value of type string
returned #4  GET /pools/7   200",
    next_step: "\
Read the error beside the last answer: `tfwire show ID` prints it.",
    of_call: Some(detect),
    is_fallback: true,
    ..Definition::BLANK
};

const LAST_EXCHANGES: usize = 3;

fn detect(evidence: &Evidence) -> Option<Finding> {
    let (call, error) = (evidence.call?, evidence.error()?);
    let last = &evidence.digests[evidence.digests.len().saturating_sub(LAST_EXCHANGES)..];
    let trail = last.iter().filter_map(|digest| {
        let summary = evidence.run.traffic.summary(digest.id)?;
        let outcome = digest
            .problem
            .as_ref()
            .map(ToString::to_string)
            .or(summary.status.map(|status| status.to_string()));
        let text = format!(
            "{}   {}",
            summary.label(),
            outcome.unwrap_or_else(|| "(no answer)".into())
        );
        Some(TrailEntry::new(Step::Returned, Some(digest.id), text))
    });
    let at = call
        .errors()
        .find_map(|error| error.pointer.as_deref())
        .filter(|at| !at.is_empty());
    let finding = Finding {
        exchanges: last.iter().map(|digest| digest.id).collect(),
        trail: trail.collect(),
        attribute: at.map(crate::diagnosis::links::attribute::dotted),
        cause: Some(fingerprint((
            call.block(),
            call.errors()
                .next()
                .map(|error| error.summary.split(['(', '"', ':']).next()),
        ))),
        ..RULE.finding(
            evidence.severity_of_failure(),
            Blame::Unknown,
            format!("{} failed: {error}", call.step()),
        )
    };
    Some(match last {
        [] => finding.with_help("None of the recorded requests is known to be its own, so there is only the error to go by."),
        _ => finding.with_note(super::rejected_success::orphan_note(evidence)),
    })
}
