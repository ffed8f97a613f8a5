use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::workplaces::Displacement;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, TrailEntry};
use crate::diagnosis::rules::definition::Definition;
use crate::wire::value::fingerprint;

pub const RULE: Definition = Definition {
    name: "wrong-account",
    summary: "the provider works in another account, project, subscription or region than the state was made in",
    detail: "\
The identifiers in the state name one place, the traffic shows another, and the refresh does not find \
the objects. Nothing is gone: the provider looks in the wrong place. One finding stands for all those \
resources. It is not reported if the state also has an object of the place where the provider works. It is an \
error, and the configuration is to blame.",
    example: "\
the provider works in account 999999999999, and the state was made in account 123456789012
returned #3  GetCallerIdentity   account 999999999999",
    next_step: "\
Do not apply, and leave the state alone. Check the profile, role or environment that the provider \
gets, and the workspace.",
    ..Definition::BLANK
};

/// `None` for a resource that the refresh found all the same.
pub fn describe(evidence: &Evidence, displacement: &Displacement) -> Option<Finding> {
    evidence
        .call
        .filter(|call| call.dropped_resource() || call.error().is_some())?;
    let Displacement {
        realm,
        made_in,
        works_in,
        exchange,
    } = displacement;
    let realm = realm.name();
    let message = format!(
        "the provider works in {realm} {works_in}, and the state was made in {realm} {made_in}"
    );
    let shown = format!("{}   {realm} {works_in}", evidence.run.label(*exchange));
    let trail = [
        TrailEntry::new(Step::Returned, Some(*exchange), shown),
        TrailEntry::new(Step::Stored, None, format!("{realm} {made_in}")),
    ];
    Some(Finding {
        cause: Some(fingerprint(&message)),
        ..RULE
            .finding(Severity::Error, Blame::Config, message)
            .with_trail(trail)
    })
}
