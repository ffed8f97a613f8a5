//! One file a rule: what it means, and how it is detected.

pub mod altered_value;
pub mod api_error;
pub mod changed_type;
pub mod connection_failed;
pub mod dropped_value;
pub mod ignored_value;
pub mod invalid_value;
pub mod malformed_body;
pub mod misread_value;
pub mod missing_field;
pub mod misspelled_field;
pub mod never_sent;
pub mod read_after_write;
pub mod read_only_field;
pub mod rejected_unknown;
pub mod throttled;
pub mod uncleared_value;
pub mod unknown_field;
pub mod unrequested_value;
pub mod unsettable_attribute;
pub mod wrong_type;

use crate::finding::{Blame, Rule};

/// A rule's entry in the manual, as Markdown.
pub struct Explanation {
    /// Completes "fires when ...".
    pub summary: &'static str,
    /// What triggers it, what does not, and how severity and blame are chosen.
    pub detail: &'static str,
    /// A few lines of preformatted text.
    pub example: &'static str,
    pub next_step: &'static str,
}

/// What the user can do about a finding that has no advice of its own.
pub fn next_step(rule: Rule, blame: Blame) -> &'static str {
    match (rule, blame) {
        (
            Rule::WrongType | Rule::MisspelledField | Rule::UnknownField | Rule::InvalidValue,
            Blame::Config,
        ) => "Correct it in the configuration.",
        _ if blame == Blame::Api && rule <= Rule::MalformedBody => {
            "The API departs from its own description; tell its owner."
        }
        _ => explanation(rule).next_step,
    }
}

/// The rule that a user named.
pub fn named(name: &str) -> anyhow::Result<Rule> {
    let name = name.replace('_', "-");
    Rule::named(&name).ok_or_else(|| {
        match crate::schema::spelling::closest(&name, Rule::ALL.iter().map(|rule| rule.name())) {
            Some(meant) => anyhow::anyhow!("there is no rule `{name}`. Did you mean `{meant}`?"),
            None => anyhow::anyhow!("there is no rule `{name}`. `tfwire explain` lists them"),
        }
    })
}

pub fn explanation(rule: Rule) -> &'static Explanation {
    match rule {
        Rule::MissingField => &missing_field::EXPLANATION,
        Rule::WrongType => &wrong_type::EXPLANATION,
        Rule::InvalidValue => &invalid_value::EXPLANATION,
        Rule::UnknownField => &unknown_field::EXPLANATION,
        Rule::MisspelledField => &misspelled_field::EXPLANATION,
        Rule::ReadOnlyField => &read_only_field::EXPLANATION,
        Rule::MalformedBody => &malformed_body::EXPLANATION,
        Rule::DroppedValue => &dropped_value::EXPLANATION,
        Rule::AlteredValue => &altered_value::EXPLANATION,
        Rule::UnrequestedValue => &unrequested_value::EXPLANATION,
        Rule::UnclearedValue => &uncleared_value::EXPLANATION,
        Rule::IgnoredValue => &ignored_value::EXPLANATION,
        Rule::ChangedType => &changed_type::EXPLANATION,
        Rule::MisreadValue => &misread_value::EXPLANATION,
        Rule::ApiError => &api_error::EXPLANATION,
        Rule::ReadAfterWrite => &read_after_write::EXPLANATION,
        Rule::Throttled => &throttled::EXPLANATION,
        Rule::ConnectionFailed => &connection_failed::EXPLANATION,
        Rule::RejectedUnknown => &rejected_unknown::EXPLANATION,
        Rule::UnsettableAttribute => &unsettable_attribute::EXPLANATION,
        Rule::NeverSent => &never_sent::EXPLANATION,
    }
}
