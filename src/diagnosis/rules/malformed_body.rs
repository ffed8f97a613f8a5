use serde::de::IgnoredAny;

use crate::diagnosis::calls::problem;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::definition::Definition;
use crate::model::exchange::{Flaw, Payload, Side};
use crate::spec::api::Contract;
use crate::spec::schema::Types;
use crate::wire::body::{Decoded, Format};
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::shorten;

pub const RULE: Definition = Definition {
    name: "malformed-body",
    summary: "a body does not parse as what it claims to be",
    detail: "\
A body is labelled JSON, XML, YAML, CBOR or multipart and is not, or its compression is damaged. \
This needs no schema. With one, an unlabelled body is also reported if the schema expects JSON. A \
body that parses as JSON is JSON, whatever its label, and one that was cut short is not judged.

A request is an error if the API refused it, and otherwise a warning. A response is a warning if \
the call succeeded, and the API is to blame. Error pages, and plain words such as `OK` under a JSON \
label, are notes. A web page is an error, whatever its label, if it is the last answer of a call that failed.",
    example: "\
POST /v1/policies   {\"name\": \"web\", \"rules\": [\"read\",]}
the request body is not valid JSON: trailing comma at line 1 column 34",
    next_step: "\
Look for text that the configuration builds by hand, and build it with `jsonencode` instead. A \
malformed response often comes from a gateway or a login page in front of the API.",
    of_call: Some(detect_page),
    ..Definition::BLANK
};

pub fn detect(call: &DecodedExchange, side: Side, contract: Option<&Contract>) -> Option<Finding> {
    let exchange = &call.exchange;
    let (_, payload) = exchange.message(side)?;
    let (body, noun, blame) = match side {
        Side::Request => (call.sent(), "request", Blame::Provider),
        Side::Response => (call.returned()?, "response", Blame::Api),
    };
    if body.value.is_some() || body.refusal.is_some() || contract.is_some_and(|c| c.opaque) {
        return None;
    }
    let fault = match (payload.flaw, &body.error) {
        (Some(Flaw::Undecodable), _) => "has a damaged or unknown content coding".to_owned(),
        (Some(_), _) => return None,
        (None, Some(error)) => format!("is not valid {}: {error}", body.format.name()),
        (None, None) if expects_json(call, side, contract?) => {
            format!(
                "is not the JSON that the schema expects: {}",
                json_error(body, payload)?
            )
        }
        (None, None) => return None,
    };
    let succeeded = exchange.status().is_some_and(|status| status < 300);
    let severity = match side {
        Side::Request if Breach::is_refusal(exchange) => Severity::Error,
        // The coding may be one that only tfwire lacks.
        _ if payload.flaw.is_some() => Severity::Note,
        Side::Response if !succeeded || is_plain_words(payload) => Severity::Note,
        // The API read it, whatever its label says.
        Side::Request
            if succeeded && (is_plain_words(payload) || !starts_like_document(payload)) =>
        {
            Severity::Note
        }
        _ => Severity::Warning,
    };
    let message = format!("the {noun} body {fault}");
    let mut finding = Finding::new(RULE.rule(), severity, blame, message);
    finding.exchanges.push(exchange.id());
    finding.marks.push(Mark {
        exchange: exchange.id(),
        place: Place::Body(side, String::new()),
        label: body.error.clone().unwrap_or(fault),
    });
    Some(finding)
}

/// Whether the only bodies that the contract knows are JSON objects or arrays.
fn expects_json(call: &DecodedExchange, side: Side, contract: &Contract) -> bool {
    let contents = match (side, call.exchange.status()) {
        (Side::Response, Some(status)) => contract.response(status),
        _ => &contract.request,
    };
    // A description may leave out that an answer is streamed on request.
    if call
        .exchange
        .message(side)
        .and_then(|(headers, _)| headers.get("content-type"))
        .is_some_and(|label| label.starts_with("text/event-stream"))
    {
        return false;
    }
    let is_structured =
        |node: &crate::spec::schema::Node| node.types.has(Types::OBJECT | Types::ARRAY);
    let mut declared = contents
        .iter()
        .filter(|c| !c.media_type.ends_with("/*"))
        .peekable();
    declared.peek().is_some()
        && declared.all(|c| {
            c.media_type.ends_with("json") && contract.schemas.any_part(c.schema, is_structured)
        })
}

/// `None` for a stream of JSON values, such as a watch.
fn json_error(body: &Decoded, payload: &Payload) -> Option<serde_json::Error> {
    let values = serde_json::Deserializer::from_slice(&payload.content);
    let error = values.into_iter::<IgnoredAny>().find_map(Result::err);
    error.filter(|_| body.format == Format::Text)
}

fn starts_like_document(payload: &Payload) -> bool {
    matches!(
        payload.content.trim_ascii_start().first(),
        Some(b'{' | b'[' | b'<')
    )
}

/// Text that does not even try to be a document.
fn is_plain_words(payload: &Payload) -> bool {
    let text = std::str::from_utf8(&payload.content);
    text.is_ok_and(|text| !text.contains(['{', '[', '<', ':', '=', '"']))
}

/// The last answer of a call that failed is a web page, with the status of a success.
fn detect_page(evidence: &Evidence) -> Option<Finding> {
    evidence.error().filter(|_| evidence.failure.is_none())?;
    let id = evidence.digests.last()?.id;
    let response = evidence
        .run
        .traffic
        .exchange(id)?
        .response
        .filter(problem::is_page)?;
    let text = String::from_utf8_lossy(&response.body.content);
    let title = problem::title(&text)
        .map(|title| format!(", \"{}\"", shorten(title.trim())))
        .unwrap_or_default();
    let message = format!(
        "{} was answered with a web page ({}, HTML{title}), which the provider cannot read",
        evidence.run.label(id),
        response.status
    );
    let finding = Finding {
        exchanges: vec![id],
        ..RULE.finding(evidence.severity_of_failure(), Blame::Unknown, message)
    };
    Some(finding.with_help("Check the provider's URL and base path. If they are right, a gateway or a login page stands before the API."))
}
