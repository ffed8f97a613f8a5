use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity, Step, TrailEntry};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::NOT_FOUND;
use crate::model::exchange::Side;
use crate::model::resource::Mode;
use crate::wire::value::fingerprint;
use crate::wire::value::name::Words;

pub const RULE: Definition = Definition {
    name: "unread-page",
    summary: "a list has a next page that was never asked for, and something is missing for it",
    detail: "\
An answer says that its list goes on, and the provider never asked for the rest. That alone is innocent, \
since it may have found what it was looking for. It is reported when something is missing: a resource \
that a refresh dropped, a look-up that failed, or a list in the state that ends where the page does. It \
is an error, and the provider is to blame.",
    example: "\
returned #3  GET /members   has 20 items, and \"next_page\" says that more follow
the refresh took the resource for deleted",
    next_step: "\
Report it to the provider. Do not apply a plan that would create the object again.",
    of_call: Some(detect_missing_object),
    step: Step::Stored,
    ..Definition::BLANK
};

pub fn describe(value: &ValueEvidence, page: &Digest) -> Option<Finding> {
    let name = match value.attribute()?.field {
        field if field.is_list() && field.row.is_none() => value.name(),
        field => field.top().text.clone(),
    };
    let consequence = format!(
        "`{name}` has only the first {} items",
        page.page.as_ref()?.items
    );
    let finding = about(value.of, page, &consequence)?.with_help("Report it to the provider.");
    Some(Finding {
        attribute: Some(name),
        ..finding
    })
}

fn detect_missing_object(evidence: &Evidence) -> Option<Finding> {
    let call = evidence.call.filter(|_| evidence.failure.is_none())?;
    let found_nothing = |error: String| {
        NOT_FOUND.occur_in(&error)
            || Words("noresult nomatch couldntfind couldnotfind nowabsent").occur_in(&error)
            || call.change.mode == Mode::Data
    };
    let consequence = match () {
        () if call.dropped_resource() => "the refresh took the resource for deleted",
        () if call.error().map_or(call.left_no_state(), found_nothing) => {
            "the object was not found"
        }
        () => return None,
    };
    // Without the tap, a list that names no resource is tied to none.
    let profile = &evidence.run.profiles[call.index];
    let mut others = evidence
        .run
        .unread_pages
        .iter()
        .copied()
        .filter(|page| !call.change.source.is_tap() && profile.type_fit(page) > 0);
    let page = evidence
        .unread_pages()
        .next()
        .or_else(|| others.next_back())?;
    // An object that a later call asked for by its id was not missed for the page.
    let was_asked_for = evidence
        .incidents
        .iter()
        .any(|incident| incident.digest.id > page.id);
    about(evidence, page, consequence)
        .filter(|_| !was_asked_for)
        .map(|finding| finding.with_note(super::rejected_success::orphan_note(evidence)))
}

fn about(evidence: &Evidence, digest: &Digest, consequence: &str) -> Option<Finding> {
    let (page, label) = (digest.page.as_ref()?, evidence.run.label(digest.id));
    let sign = page.pointer.as_ref().map_or_else(
        || "its Link header".to_owned(),
        |at| format!("`{}`", crate::diagnosis::links::attribute::dotted(at)),
    );
    let text = format!(
        "{label}   has {} items, and {sign} says that more follow",
        page.items
    );
    let mark = |at: &String| Mark {
        exchange: digest.id,
        place: Place::Body(Side::Response, at.clone()),
        label: "never followed".into(),
    };
    Some(Finding {
        exchanges: vec![digest.id],
        pointer: page.pointer.clone(),
        trail: vec![TrailEntry::new(Step::Returned, Some(digest.id), text)],
        marks: page.pointer.iter().map(mark).collect(),
        cause: Some(fingerprint(digest.route)),
        ..RULE.finding(
            Severity::Error,
            Blame::Provider,
            format!("the provider never read the next page of {label}, so {consequence}"),
        )
    })
}
