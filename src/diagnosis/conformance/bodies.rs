//! Request and response bodies: which schema applies, and how the body is to be read.

use serde_json::{Map, Value};

use super::inspection::{Inspection, reading};
use crate::diagnosis::finding::Place;
use crate::diagnosis::rules::breach::Breach;
use crate::model::exchange::{Flaw, Side};
use crate::spec::api::Content;
use crate::spec::api::Contract;
use crate::spec::api::Dialect;
use crate::spec::schema::{Types, Violation, ViolationKind};
use crate::wire::body::{Decoded, Format, pointer};
use crate::wire::decoded::DecodedExchange;

/// The value in a body that a schema describes.
struct ReadBody<'a> {
    side: Side,
    /// Its content type.
    label: &'a str,
    /// The value's pointer.
    root: String,
    value: &'a Value,
    format: Format,
    /// A logger has replaced parts of it.
    is_altered: bool,
}

impl Inspection<'_> {
    pub(super) fn check_bodies(&mut self, contract: &Contract) {
        let exchange = &self.call.exchange;
        if exchange.request.body.is_absent() {
            self.check_absent_body(contract);
        } else {
            self.check_body(contract, Side::Request, &contract.request);
        }
        if let Some(status) = exchange.status() {
            self.check_body(contract, Side::Response, contract.response(status));
        }
    }

    /// A body that should be there lacks every required field.
    fn check_absent_body(&mut self, contract: &Contract) {
        let is_bare = matches!(contract.dialect, Dialect::Schema | Dialect::Expectation);
        let Some(content) = contract
            .request
            .first()
            .filter(|_| contract.needs_body || is_bare)
        else {
            return;
        };
        let (empty, reading) = (
            Value::Object(Map::new()),
            reading(contract, Side::Request, false),
        );
        let mut violations =
            self.validator
                .check(&contract.schemas, content.schema, &empty, reading);
        violations.retain(|violation| violation.problem == ViolationKind::Missing);
        if violations.is_empty() && !is_bare && contract.dialect != Dialect::Aws {
            violations.push(Violation::new("", ViolationKind::Missing));
        }
        for violation in &violations {
            let place = Place::Body(Side::Request, violation.pointer.clone());
            self.judge(
                contract,
                place,
                Breach::dotted(&violation.pointer),
                None,
                violation,
            );
        }
    }

    fn check_body(&mut self, contract: &Contract, side: Side, contents: &[Content]) {
        let Some((headers, payload)) = self.call.exchange.message(side) else {
            return;
        };
        let label = headers.get("content-type").unwrap_or_default();

        let Some(body) = decoded(self.call, side).filter(|_| !contents.is_empty()) else {
            return;
        };
        // A schema of one string takes a document of any format, as text.
        let is_text = |content: &Content| {
            (contract.schemas).any_part(content.schema, |node| node.types == Types::STRING)
        };
        let chosen = choose(contents, label, body.format);
        if body.format != Format::Json && chosen.is_some_and(is_text) {
            return;
        }
        let Some(whole) = body
            .value
            .as_ref()
            .filter(|_| body.format != Format::Protobuf)
        else {
            // A description may well mean a body to be plain text or bytes.
            let is_bare = matches!(contract.dialect, Dialect::Schema | Dialect::Expectation);
            self.unreadable[side as usize] |= payload.flaw.is_some()
                || body.value.is_some()
                || body.refusal.is_some()
                || (is_bare && body.error.is_none());
            return;
        };
        // Kubernetes marks another view of the object, such as a table, in this way.
        if label.contains(";as=") {
            return;
        }
        let (Some(content), Some((root, value))) = (chosen, unwrap(whole, body.format)) else {
            self.unreadable[side as usize] |= chosen.is_none();
            return;
        };
        self.has_checked_body = true;
        let body = ReadBody {
            side,
            label,
            root,
            value,
            format: body.format,
            is_altered: payload.flaw == Some(Flaw::Altered),
        };
        self.check_value(contract, content, &body);
    }

    fn check_value(&mut self, contract: &Contract, content: &Content, body: &ReadBody) {
        let ReadBody {
            side,
            label,
            ref root,
            value,
            ..
        } = *body;
        let is_patch = side == Side::Request && label.contains("-patch");
        let schemas = &contract.schemas;
        let mut reading = reading(contract, side, body.format.is_untyped());
        let is_list = || schemas.any_part(content.schema, |node| node.types.has(Types::ARRAY));
        let violations = match value {
            Value::Array(operations) if is_patch && !is_list() => {
                self.validator
                    .check_patch(schemas, content.schema, operations, reading)
            }
            _ => {
                reading.partial = is_patch && !label.contains("json-patch");
                self.validator
                    .check(schemas, content.schema, value, reading)
            }
        };
        for violation in &violations {
            // A logger's stand-ins say nothing of the values that they replace.
            let is_about_value = matches!(
                violation.problem,
                ViolationKind::WrongType(_) | ViolationKind::Invalid(..)
            );
            let found = value.pointer(&violation.pointer);
            let may_be_altered = body.is_altered && found.is_some_and(Value::is_string);
            if is_about_value && may_be_altered {
                continue;
            }
            let place = Place::Body(side, format!("{root}{}", violation.pointer));
            self.judge(
                contract,
                place,
                name(value, violation, is_patch),
                found,
                violation,
            );
        }
    }
}

pub fn decoded(call: &DecodedExchange, side: Side) -> Option<&Decoded> {
    match side {
        Side::Request => Some(call.sent()),
        Side::Response => call.returned(),
    }
}

/// The content that the label names, if the body is what the label says; else one of its format.
fn choose<'c>(contents: &'c [Content], label: &str, format: Format) -> Option<&'c Content> {
    let word = match format {
        Format::Json | Format::Kubernetes => "json",
        Format::Form => "urlencoded",
        Format::Xml => "xml",
        Format::Cbor => "cbor",
        Format::Multipart => "multipart",
        Format::Yaml => "yaml",
        _ => return None,
    };
    let label = label.split(';').next().unwrap_or_default().trim();
    let closeness = |content: &Content| {
        let declared = content.media_type.as_str();
        let is_form = |media_type: &str| media_type.contains("form");
        match () {
            () if declared.contains(word) && declared.eq_ignore_ascii_case(label) => Some(0),
            () if declared.contains(word) && !declared.contains("patch") => Some(1),
            () if declared.contains(word) || declared.ends_with("/*") => Some(2),
            // Servers take a form, a multipart form and JSON for the same fields.
            () if format != Format::Xml && (is_form(declared) || declared.contains("json")) => {
                Some(3)
            }
            () => None,
        }
    };
    let ranked = contents
        .iter()
        .filter_map(|content| Some((closeness(content)?, content)));
    ranked
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, content)| content)
}

/// The value that a schema describes, and its pointer. For XML that is within the root element.
fn unwrap(whole: &Value, format: Format) -> Option<(String, &Value)> {
    if format != Format::Xml {
        return Some((String::new(), whole));
    }
    let (name, root) = whole.as_object()?.iter().next()?;
    // A root that holds only text has no fields to check.
    let has_fields = root.is_object() || root == "";
    has_fields.then(|| (pointer::child("", name), root))
}

/// A field in a JSON Patch goes by its place in the patched object.
fn name(body: &Value, violation: &Violation, is_patch: bool) -> String {
    let in_patched_object = || {
        let (index, rest) = violation.pointer.strip_prefix('/')?.split_once('/')?;
        let path = body
            .get(index.parse::<usize>().ok()?)?
            .get("path")?
            .as_str()?;
        let rest = rest.strip_prefix("value").or(rest.strip_prefix("path"))?;
        (is_patch && violation.problem != ViolationKind::Missing).then(|| format!("{path}{rest}"))
    };
    Breach::dotted(in_patched_object().as_deref().unwrap_or(&violation.pointer))
}
