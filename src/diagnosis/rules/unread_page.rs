use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity, Step, TrailEntry};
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
    of_value: Some(detect_short_list),
    of_call: Some(detect_missing_object),
    step: Step::Stored,
    ..Definition::BLANK
};

fn detect_short_list(value: &ValueEvidence) -> Option<Finding> {
    let (call, attribute) = (value.of.call?, value.attribute()?);
    let stored = attribute.stored.filter(|stored| stored.leaves.len() > 1)?;
    let lacks_items = |wanted: &Field| {
        attribute.symptom.is_some()
            && wanted.leaves.len() > stored.leaves.len()
            && stored.survives_in(wanted)
    };
    let is_look_up = call.change.mode == Mode::Data && !attribute.configured;
    let ends_with_page = |page: &&Digest| {
        page.page
            .as_ref()
            .is_some_and(|page| page.items == stored.leaves.len())
    };
    let page = own_pages(value.of)
        .find(ends_with_page)
        .filter(|_| is_look_up || attribute.wanted.is_some_and(lacks_items))?;
    // A data source may ask for just so many.
    let is_asked_for = |other: ValueEvidence| {
        other.trace.is_configured()
            && other.attribute().and_then(|a| a.wanted?.only()?.as_u64())
                == Some(stored.leaves.len() as u64)
    };
    if is_look_up && value.of.values().any(is_asked_for) {
        return None;
    }
    let name = attribute
        .field
        .parents
        .first()
        .filter(|_| is_look_up)
        .map_or_else(|| value.name(), |top| top.text.clone());
    let finding = about(
        value.of,
        page,
        &format!("`{name}` has only the first {} items", stored.leaves.len()),
    )?;
    Some(
        Finding {
            attribute: Some(name),
            ..finding
        }
        .with_help("Report it to the provider."),
    )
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
    let page = own_pages(evidence).next().or_else(|| others.next_back())?;
    // An object that a later call asked for by its id was not missed for the page.
    let was_asked_for = evidence
        .incidents
        .iter()
        .any(|incident| incident.digest.id > page.id);
    about(evidence, page, consequence)
        .filter(|_| !was_asked_for)
        .map(|finding| finding.with_note(super::rejected_success::orphan_note(evidence)))
}

/// The latest first.
fn own_pages<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = &'a Digest> {
    let unread = &evidence.run.unread_pages;
    evidence.with_refresh().rev().filter(|digest| {
        unread
            .binary_search_by_key(&digest.id, |page| page.id)
            .is_ok()
    })
}

fn about(evidence: &Evidence, digest: &Digest, consequence: &str) -> Option<Finding> {
    let (page, label) = (digest.page.as_ref()?, evidence.run.label(digest.id));
    let sign = page.pointer.as_ref().map_or_else(
        || "its Link header".to_owned(),
        |at| format!("`{}`", crate::diagnosis::check::trail::dotted(at)),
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
