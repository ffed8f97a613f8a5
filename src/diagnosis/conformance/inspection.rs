//! The checking of one call, from violations to findings.

use serde_json::Value;

use super::causes::{CausedFinding, Reception};
use super::policy::without_indexes;
use crate::diagnosis::finding::BreachPlace;
use crate::diagnosis::finding::{Finding, Place};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::{
    invalid_value, missing_field, misspelled_field, read_only_field, unknown_field, wrong_type,
};
use crate::mask;
use crate::model::exchange::Side;
use crate::spec::api::Contract;
use crate::spec::api::Dialect;
use crate::spec::api::Guess;
use crate::spec::schema::{Reading, Validator, Violation, ViolationKind};
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::quote;
use crate::wire::value::{Fingerprint, fingerprint};

pub struct Inspection<'a> {
    pub call: &'a DecodedExchange,
    pub validator: &'a mut Validator,
    /// What the contract being applied rests on.
    pub guess: Option<Guess>,
    pub found: Vec<CausedFinding>,
    /// The sides that had a schema, and a body that could not be held against it.
    pub unreadable: [bool; 2],
    /// Whether any body was held against a schema.
    pub has_checked_body: bool,
}

impl<'a> Inspection<'a> {
    pub fn new(call: &'a DecodedExchange, validator: &'a mut Validator) -> Self {
        Self {
            call,
            validator,
            guess: None,
            found: Vec::new(),
            unreadable: [false; 2],
            has_checked_body: false,
        }
    }

    pub fn was_unreadable(&self, side: Side) -> bool {
        self.unreadable[side as usize]
    }

    /// `name` and `value` are those of the field or parameter at `place`.
    pub fn judge(
        &mut self,
        contract: &Contract,
        place: Place,
        name: String,
        value: Option<&Value>,
        violation: &Violation,
    ) {
        let breach = Breach {
            exchange: &self.call.exchange,
            contract,
            place,
            name,
            value,
            optional_null: violation.optional_null,
        };
        let finding = finding_of(&breach, violation, self.call);
        self.keep_breach(finding, &breach, violation);
    }

    fn keep_breach(&mut self, mut finding: Finding, breach: &Breach, violation: &Violation) {
        let (contract, value) = (breach.contract, breach.value);
        let (side, problem) = (breach.side(), format!("{:?}", violation.problem));
        // Two resources with two bad values have two faults, perhaps in two configurations.
        let bad_value = value
            .filter(|_| {
                matches!(
                    (&violation.problem, side),
                    (ViolationKind::Invalid(..), Side::Request)
                )
            })
            .map(quote);
        let is_departure = side == Side::Response
            && !matches!(contract.dialect, Dialect::Schema | Dialect::Expectation);
        let is_any_stranger =
            is_departure && matches!(violation.problem, ViolationKind::Unknown { .. });
        let place = fingerprint((
            side,
            violation.holder,
            (!is_any_stranger).then(|| breach.key()),
            &problem,
        ));
        finding.breach = Some(BreachPlace {
            place,
            operation: contract.name.clone(),
            field: without_indexes(&breach.name),
            is_of_shape: !violation.ambiguous
                && !violation.optional_null
                && matches!(
                    violation.problem,
                    ViolationKind::Missing
                        | ViolationKind::WrongType(_)
                        | ViolationKind::Misspelled { .. }
                ),
            is_departure,
        });
        let (host, field) = (
            self.call.exchange.request.url.host(),
            (without_indexes(&breach.name), bad_value),
        );
        let cause = match (side, contract.dialect) {
            _ if is_departure => fingerprint((host, place)),
            (Side::Response, _) | (_, Dialect::Schema) => fingerprint((side, host, &field)),
            // What the API lets pass is one habit of the provider's, wherever it shows.
            _ if breach.was_accepted() => fingerprint((host, &field, &problem)),
            _ => fingerprint((&contract.name, &field)),
        };
        // An API takes a null for an absent field in all its operations, or in none.
        let habit = fingerprint((
            place,
            &field.1,
            (!violation.optional_null).then_some(&contract.name),
        ));
        let reception = match side {
            Side::Request if breach.was_accepted() => Reception::Accepted(habit),
            Side::Request => Reception::RefusedWithIt(habit),
            Side::Response => Reception::Other,
        };
        self.keep(finding, cause, reception);
    }

    /// Keeps a finding about a whole body, once for each host and method.
    pub fn keep_for_host(&mut self, finding: Finding, side: Side) {
        let request = &self.call.exchange.request;
        self.keep(
            finding,
            fingerprint((side, request.url.host(), &request.method)),
            Reception::Other,
        );
    }

    fn keep(&mut self, finding: Finding, cause: Fingerprint, reception: Reception) {
        // Two schemas may object to the same thing.
        let is_same = |other: &Finding| {
            let place = |finding: &Finding| finding.marks.first().map(|mark| mark.place.clone());
            other.rule == finding.rule
                && other.severity >= finding.severity
                && other.pointer == finding.pointer
                && place(other) == place(&finding)
        };
        if self
            .found
            .iter()
            .any(|s| s.guess.is_none() && is_same(&s.finding))
        {
            return;
        }
        self.found.push(CausedFinding {
            cause: fingerprint((finding.rule, cause)),
            reception,
            finding,
            guess: self.guess.clone(),
        });
    }
}

pub fn reading(contract: &Contract, side: Side, untyped: bool) -> Reading {
    Reading {
        side,
        untyped,
        partial: false,
        null_is_unset: matches!(
            contract.dialect,
            Dialect::Kubernetes | Dialect::Google | Dialect::Aws
        ),
        literal: contract.dialect == Dialect::Schema,
        proto_json: contract.dialect == Dialect::Google,
        is_masked: mask::has_placeholder,
    }
}

fn finding_of(breach: &Breach, violation: &Violation, call: &DecodedExchange) -> Finding {
    let mut finding = match &violation.problem {
        ViolationKind::Missing => missing_field::judge(breach),
        ViolationKind::WrongType(expected) => wrong_type::judge(breach, *expected),
        ViolationKind::Invalid(keyword, limit) => invalid_value::judge(breach, keyword, limit),
        ViolationKind::Unknown { forbidden } => unknown_field::judge(breach, *forbidden),
        ViolationKind::Misspelled { known, required } => {
            misspelled_field::judge(breach, known, *required)
        }
        ViolationKind::ReadOnly => read_only_field::judge(breach, call),
    };
    if violation.ambiguous {
        let note = "The schema has several alternatives here; this is for one of the closest.";
        finding.notes.push(note.to_owned());
    }
    finding
}
