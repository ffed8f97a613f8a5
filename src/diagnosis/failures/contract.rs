//! The failures that Terraform's contract with providers lays on the provider, whatever the API.

use crate::diagnosis::calls::problem::{Problem, ProblemKind};
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::calls::triage::Incident;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::vocabulary::{INTERNAL_ERRORS, NOT_FOUND, UNCHANGEABLE};
use crate::model::resource::{Action, Diagnostic, Mode, Phase};
use crate::wire::value::name::Words;
use crate::wire::value::text_fingerprint;

#[derive(Clone, Copy)]
pub enum ContractViolation<'a> {
    RefreshOfGone,
    DeleteOfGone,
    /// With the changed value that calls for a replacement, if that is known.
    ImpossibleUpdate(Option<ValueEvidence<'a>>),
    /// The value went into a URL as it is, though it has a character that means something there.
    Unescaped(ValueEvidence<'a>),
    FailedUpgrade,
    UnusedImportId,
    /// A data source fails, though the answer has just what it asks for.
    MissedMatch,
    /// The error is Go's, a decoder's or the plugin library's.
    InternalError,
}

pub fn violation<'a>(evidence: &'a Evidence<'a>) -> Option<ContractViolation<'a>> {
    let (call, error) = (evidence.call?, evidence.error()?);
    let problem = evidence.failure.map(|failure| failure.problem);
    let is_gone = problem.map_or_else(
        || has_looked_in_vain(evidence, &error),
        |own| own.kind == ProblemKind::NotFound,
    );
    if call.is_upgrade() {
        Some(ContractViolation::FailedUpgrade)
    } else if call.change.phase == Phase::Schema || (problem.is_none() && is_internal(call, &error))
    {
        Some(ContractViolation::InternalError)
    } else if let Some(value) = unescaped(evidence) {
        Some(ContractViolation::Unescaped(value))
    } else if is_gone && call.refreshes() {
        Some(ContractViolation::RefreshOfGone)
    } else if is_gone && call.change.action == Action::Delete {
        Some(ContractViolation::DeleteOfGone)
    } else if call.updates() {
        impossible_update(evidence, &error, problem)
    } else if call.change.mode == Mode::Data {
        (problem.is_none() && has_missed_match(evidence, &error))
            .then_some(ContractViolation::MissedMatch)
    } else {
        is_import_id_unused(evidence, call, problem)?.then_some(ContractViolation::UnusedImportId)
    }
}

/// Many names have a `/` by design, so that counts only for an object that has just been created.
fn unescaped<'a>(evidence: &'a Evidence<'a>) -> Option<ValueEvidence<'a>> {
    let failure = evidence.failure.filter(|own| {
        matches!(
            own.problem.kind,
            ProblemKind::NotFound | ProblemKind::Invalid | ProblemKind::Other
        )
    })?;
    let url = &evidence.run.traffic.summary(failure.digest.id)?.url;
    let is_raw = |text: &str| match text
        .find(['#', '?', '&', '/'])
        .filter(|at| *at > 0)
        .map(|at| text.split_at(at))
    {
        Some((head, rest)) if rest.starts_with('#') => url
            .target()
            .strip_suffix(head)
            .is_some_and(|before| before.ends_with(['/', '='])),
        Some((_, rest)) if rest.starts_with('/') && failure.created_by.is_none() => false,
        Some((_, rest)) if rest.starts_with('&') => url.target().contains(&format!("={text}")),
        Some(_) => url.target().contains(&format!("/{text}")),
        None => false,
    };
    evidence.values().find(|value| {
        value
            .attribute()
            .and_then(|own| own.written)
            .and_then(|own| own.value.as_str())
            .is_some_and(is_raw)
    })
}

/// The provider searched the answers itself, and says that the object is not among them.
fn has_looked_in_vain(evidence: &Evidence, error: &str) -> bool {
    NOT_FOUND.occur_in(error)
        && evidence
            .digests
            .iter()
            .any(|digest| digest.is_read() && digest.succeeded())
}

/// A validation may well decode what the user wrote, and rightly refuse it.
fn is_internal(call: &ResourceCall, error: &str) -> bool {
    let checks_input = matches!(
        call.change.phase,
        Phase::Validate | Phase::Import | Phase::Function | Phase::Configure
    );
    let is_conversion = Words("valueconversionerror").occur_in(error);
    (is_conversion || !checks_input)
        && (INTERNAL_ERRORS.occur_in(error) || call.errors().any(Diagnostic::is_grpc_error))
}

fn impossible_update<'a>(
    evidence: &'a Evidence<'a>,
    error: &str,
    problem: Option<&Problem>,
) -> Option<ContractViolation<'a>> {
    let changed = || {
        evidence.values().filter(|value| {
            value
                .attribute()
                .is_some_and(|own| own.configured && own.changes())
        })
    };
    if let Some(failure) = evidence
        .failure
        .filter(|failure| failure.problem.kind == ProblemKind::NotFound)
    {
        let in_url = changed().find(|value| value.is_new_address_in(failure.digest))?;
        return Some(ContractViolation::ImpossibleUpdate(Some(in_url)));
    }
    let named = evidence
        .failure
        .and_then(|failure| evidence.subject_of(failure));
    let only = changed().next().filter(|_| changed().nth(1).is_none());
    let is_unchangeable = problem.map_or_else(
        || UNCHANGEABLE.occur_in(error),
        |own| own.says(UNCHANGEABLE) && named.or(only).is_some(),
    );
    is_unchangeable.then_some(ContractViolation::ImpossibleUpdate(named.or(only)))
}

fn has_missed_match(evidence: &Evidence, error: &str) -> bool {
    let is_about_matches =
        NOT_FOUND.occur_in(error) || Words("noresult nomatch morethanone multiple").occur_in(error);
    let arguments = Vec::from_iter(
        evidence
            .values()
            .filter(|value| value.trace.is_configured()),
    );
    let is_matched_once = |value: &ValueEvidence| {
        value.returned().is_some_and(|link| {
            let mut equal = link.message.fields.iter().filter(|other| {
                other.column() == link.field.column() && other.value == link.field.value
            });
            link.is_by_name()
                && value
                    .attribute()
                    .is_some_and(|own| own.field.is_written_like(link.field))
                && equal.nth(1).is_none()
        })
    };
    is_about_matches && matches!(arguments[..], [only] if is_matched_once(&only))
}

/// A provider may also list all objects and look for the id itself, so the API must have refused.
fn is_import_id_unused(
    evidence: &Evidence,
    call: &ResourceCall,
    problem: Option<&Problem>,
) -> Option<bool> {
    let (run, import) = (evidence.run, call.import?);
    let id = run.timeline.calls[import].change.prior.value["id"].as_str()?;
    let parts = Vec::from_iter(
        id.split(['/', ':', '|', ',', '@', '='])
            .chain([id])
            .map(text_fingerprint),
    );
    let mut clues = run.owned[import]
        .iter()
        .chain(evidence.digests)
        .filter_map(|digest| digest.clues.as_ref());
    let is_used = clues.any(|clues| parts.iter().any(|part| clues.values.contains(part)));
    Some(
        !is_used
            && matches!(
                problem?.kind,
                ProblemKind::NotFound | ProblemKind::Invalid | ProblemKind::Other
            ),
    )
}

/// The read of the object itself that got "not found", if the refresh kept the resource all the same.
pub fn ignored_absence<'a>(evidence: &Evidence<'a>) -> Option<&'a Incident<'a>> {
    let call = evidence.call.filter(|call| {
        call.refreshes() && !call.change.new.is_absent() && call.error().is_none()
    })?;
    let keys = &evidence.run.profiles[call.index].keys;
    let is_own = |id| keys.contains(id);
    let is_seen = evidence
        .digests
        .iter()
        .any(|read| read.succeeded() && read.asked.iter().chain(&read.given).any(is_own));
    let mut absences = evidence
        .incidents
        .iter()
        .filter(|incident| incident.problem.kind == ProblemKind::NotFound && !is_seen);
    absences.find(|incident| {
        incident.digest.is_read() && incident.digest.asked.first().is_some_and(is_own)
    })
}
