//! Path, query and header parameters.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::inspection::{Inspection, reading};
use crate::diagnosis::finding::Place;
use crate::diagnosis::rules::breach::Breach;
use crate::model::exchange::Side;
use crate::spec::api::Contract;
use crate::spec::api::Dialect;
use crate::spec::api::ListStyle;
use crate::spec::api::Parameter;
use crate::spec::api::ParameterLocation;
use crate::spec::route::Captures;
use crate::spec::schema::{Violation, ViolationKind};
use crate::wire::value::spelling;

/// Parameters of a query past these are not looked at.
const MAX_QUERY: usize = 1000;

type Query<'a> = [(Cow<'a, str>, Cow<'a, str>)];

impl Inspection<'_> {
    pub(super) fn check_parameters(&mut self, contract: &Contract, captures: &Captures) {
        let request = &self.call.exchange.request;
        let query: Vec<_> = request.url.query_pairs().take(MAX_QUERY).collect();
        for reason in &contract.unchecked {
            self.validator.note_unchecked(reason);
        }
        let misspelled = self.check_names(contract, &query);
        for parameter in &contract.parameters {
            let name = parameter.name.as_str();
            let present = match parameter.location {
                ParameterLocation::Path(index) => {
                    let text = captures.get(index).map(|text| percent_decode_str(text));
                    let text = text.map(|text| text.decode_utf8_lossy());
                    self.check_values(contract, parameter, text.as_deref().into_iter());
                    true
                }
                ParameterLocation::Query => {
                    let own = query.iter().filter(|(sent, _)| is_named(sent, name));
                    self.check_values(contract, parameter, own.map(|(_, value)| &**value))
                }
                ParameterLocation::Header => {
                    self.check_values(contract, parameter, request.headers.get(name).into_iter())
                }
            };
            if parameter.required && !present && !misspelled.contains(&name) {
                self.judge_name(contract, name, ViolationKind::Missing);
            }
        }
    }

    /// Returns whether there were any.
    fn check_values<'v>(
        &mut self,
        contract: &Contract,
        parameter: &Parameter,
        texts: impl Iterator<Item = &'v str>,
    ) -> bool {
        let mut texts = texts.peekable();
        let present = texts.peek().is_some();
        let constrains = |id: &_| !contract.schemas[*id].takes_any_text();
        let Some(schema) = parameter.schema.filter(constrains).filter(|_| present) else {
            return present;
        };
        let values = match parameter.items {
            ListStyle::One => texts.map(Value::from).collect(),
            ListStyle::Repeated => vec![texts.filter(|item| !item.is_empty()).collect()],
            ListStyle::Separated(separator) => {
                let items = texts.flat_map(|text| text.split(separator)).map(str::trim);
                vec![items.filter(|item| !item.is_empty()).collect()]
            }
        };
        let reading = reading(contract, Side::Request, true);
        for value in &values {
            for violation in self
                .validator
                .check(&contract.schemas, schema, value, reading)
            {
                let place = Place::Parameter(parameter.name.clone());
                let name = parameter.name.clone() + &Breach::dotted(&violation.pointer);
                self.judge(
                    contract,
                    place,
                    name,
                    value.pointer(&violation.pointer),
                    &violation,
                );
            }
        }
        true
    }

    /// Judges the query's unlisted names, and returns the listed ones that they were meant to be.
    fn check_names<'c>(&mut self, contract: &'c Contract, query: &Query) -> Vec<&'c str> {
        let mut misspelled = Vec::new();
        // AWS's queries also hold sub-resources, signatures and maps spread out.
        if contract.dialect == Dialect::Aws || contract.takes_any_query {
            return misspelled;
        }
        let listed = || {
            contract
                .parameters
                .iter()
                .filter(|p| p.location == ParameterLocation::Query)
        };
        for (name, _) in query {
            if listed().any(|parameter| is_named(name, &parameter.name)) {
                continue;
            }
            let is_absent = |p: &&Parameter| !query.iter().any(|(sent, _)| *sent == p.name);
            let mut near = listed().filter(|p| spelling::is_near_miss(name, &p.name));
            let problem = match near.find(is_absent) {
                Some(meant) => {
                    misspelled.push(meant.name.as_str());
                    ViolationKind::Misspelled {
                        known: meant.name.clone(),
                        required: meant.required,
                    }
                }
                None => ViolationKind::Unknown { forbidden: false },
            };
            self.judge_name(contract, name, problem);
        }
        misspelled
    }

    fn judge_name(&mut self, contract: &Contract, name: &str, problem: ViolationKind) {
        let place = Place::Parameter(name.to_owned());
        self.judge(
            contract,
            place,
            name.to_owned(),
            None,
            &Violation::new("", problem),
        );
    }
}

/// `tags[]` and `filter[name]` belong to `tags` and `filter`.
fn is_named(sent: &str, listed: &str) -> bool {
    let rest = sent.strip_prefix(listed);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}
