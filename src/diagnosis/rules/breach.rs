//! A violation in the setting of its call: what the body-and-schema rules judge.

use serde_json::Value;

use crate::diagnosis::finding::{Blame, Finding, Mark, Place, Rule, Severity};
use crate::model::exchange::{Exchange, Side};
use crate::spec::api::{Contract, Dialect};
use crate::wire::body::pointer;
use crate::wire::value::shorten;

pub struct Breach<'a> {
    pub exchange: &'a Exchange,
    pub contract: &'a Contract,
    pub place: Place,
    /// The dotted path of a field, or the name of a parameter.
    pub name: String,
    /// `None` for what is missing.
    pub value: Option<&'a Value>,
    /// A null, in a field that could have been left out.
    pub optional_null: bool,
}

impl Breach<'_> {
    /// `/spec/ports/0/name` as `spec.ports[0].name`.
    pub fn dotted(at: &str) -> String {
        let mut name = String::new();
        for key in pointer::segments(at) {
            match key.parse::<usize>() {
                Ok(index) => name += &format!("[{index}]"),
                Err(_) if name.is_empty() => name += &key,
                Err(_) => name += &format!(".{key}"),
            }
        }
        name
    }

    pub fn side(&self) -> Side {
        match self.place {
            Place::Body(side, _) => side,
            Place::Parameter(_) => Side::Request,
        }
    }

    /// Such as `the provider sent`.
    pub fn sender(&self) -> &'static str {
        match self.side() {
            Side::Request => "the provider sent",
            Side::Response => "the API returned",
        }
    }

    /// What is at fault, as a message names it.
    pub fn subject(&self) -> String {
        match self.place {
            Place::Parameter(_) => format!("the parameter `{}`", shorten(&self.name)),
            Place::Body(..) if self.name.is_empty() => "the body".to_owned(),
            Place::Body(..) => format!("`{}`", shorten(&self.name)),
        }
    }

    /// Who says how it should be.
    pub fn authority(&self) -> &'static str {
        match self.contract.dialect {
            Dialect::Expectation => "tfwire.toml",
            Dialect::Aws => "AWS's model",
            _ => "the schema",
        }
    }

    /// The last key of `name`.
    pub fn key(&self) -> &str {
        let mut keys = self.name.rsplit('.');
        let key = keys.next().and_then(|key| key.split('[').next());
        key.unwrap_or_default()
    }

    pub fn was_accepted(&self) -> bool {
        self.exchange.status().is_some_and(|status| status < 400)
    }

    pub fn was_refused(&self) -> bool {
        // A test that goes on after a refusal has asked for it.
        let is_expected = self
            .exchange
            .response
            .as_ref()
            .is_some_and(|own| own.of_test && own.tolerated);
        self.side() == Side::Request && Self::is_refusal(self.exchange) && !is_expected
    }

    /// Whether the status can be a verdict on the request's content. Servers that fail to bind a
    /// body often answer 500.
    pub fn is_refusal(exchange: &Exchange) -> bool {
        matches!(exchange.status(), Some(400 | 406 | 413 | 415 | 422 | 500))
    }

    /// Whether the call was refused in words that name this field.
    pub fn was_refused_by_name(&self) -> bool {
        let Some(response) = self.exchange.response.as_ref() else {
            return false;
        };
        let text = String::from_utf8_lossy(&response.body.content);
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        self.was_refused() && !self.key().is_empty() && words.any(|word| word == self.key())
    }

    /// An error if the call was refused, else a warning.
    ///
    /// Error responses are seldom described with care, and AWS's clients demand nothing of a
    /// response, so those get a note.
    pub fn severity(&self) -> Severity {
        match self.side() {
            Side::Request if self.optional_null && self.was_accepted() => Severity::Note,
            Side::Request if self.optional_null && !self.was_refused_by_name() => Severity::Warning,
            Side::Request if self.was_refused() => Severity::Error,
            Side::Request => Severity::Warning,
            Side::Response
                if self.optional_null
                    || !self.was_accepted()
                    || self.contract.dialect == Dialect::Aws =>
            {
                Severity::Note
            }
            Side::Response => Severity::Warning,
        }
    }

    pub fn finding(
        &self,
        rule: Rule,
        severity: Severity,
        message: String,
        label: String,
    ) -> Finding {
        let blame = match self.side() {
            Side::Request => Blame::Provider,
            Side::Response => Blame::Api,
        };
        let mut finding = Finding::new(rule, severity, blame, message);
        finding.exchanges.push(self.exchange.id());
        if let Place::Body(_, pointer) = &self.place {
            finding.pointer = Some(pointer.clone());
        }
        finding.marks.push(Mark {
            exchange: self.exchange.id(),
            place: self.place.clone(),
            label,
        });
        finding
    }
}
