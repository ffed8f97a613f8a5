use super::violations;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::failures::contract::{self, ContractViolation};
use crate::diagnosis::failures::named;
use crate::diagnosis::finding::{Blame, Finding};
use crate::diagnosis::rules::definition::Definition;
use crate::model::resource::Phase;
use crate::wire::value::shorten;

pub const RULE: Definition = Definition {
    name: "never-sent",
    summary: "a resource failed without making any request",
    detail: "\
The provider returned an error to Terraform, and no request was made for the resource in that step. The \
API was never asked, so it is not the API's fault. It is an error. The configuration is to blame if it \
failed validation. The provider is to blame if it cannot give its schema, upgrade a state or make an update that it \
planned, or if the error is Go's or the plugin library's. Otherwise the blame is unknown.",
    example: "\
configured   length = -1
Invalid Attribute Value: Attribute length value must be at least 1",
    next_step: "Act on the provider's message. If the value is one that the API takes, report it to the provider.",
    of_call: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence) -> Option<Finding> {
    let call = evidence
        .call
        .filter(|call| evidence.was_silent() && !call.has_died())?;
    let error = call.errors().next()?;
    let said = if error.is_grpc_error() {
        &error.detail
    } else {
        &error.summary
    };
    let message = format!(
        "the provider failed in {} without making a request: {}",
        call.step(),
        shorten(said)
    );
    let violation = contract::violation(evidence);
    let blame = match call.change.phase {
        _ if violation.is_some() => Blame::Provider,
        Phase::Validate | Phase::Import => Blame::Config,
        _ => Blame::Unknown,
    };
    let finding = RULE.about_diagnostic(
        evidence,
        error,
        error.pointer.as_deref().filter(|at| !at.is_empty()),
        blame,
        message,
    );
    let attribute = match violation {
        Some(ContractViolation::ImpossibleUpdate(Some(value))) => {
            value.attribute().map(|own| own.path())
        }
        _ => named::attribute(evidence),
    };
    Some(Finding {
        attribute,
        help: violation.map(violations::help),
        ..finding
    })
}
