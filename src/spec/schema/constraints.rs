//! The keywords that judge a value without looking at another schema.

use std::cmp::Ordering;

use foldhash::HashSet;
use serde_json::{Map, Number, Value};

use super::{Pattern, ViolationKind, formats, keywords};

/// In the words of JSON Schema 2020-12.
pub struct Constraints {
    keywords: Vec<(String, Value)>,
    pattern: Option<Pattern>,
}

pub(super) enum ConstraintResult {
    Met,
    Broken(ViolationKind),
    /// Nothing is broken, but a keyword could not be checked, for this reason.
    Unchecked(String),
}

impl Constraints {
    /// A keyword with the wrong kind of value is left out.
    pub fn new(mut keywords: Map<String, Value>) -> Option<Box<Self>> {
        keywords.retain(|keyword, limit| keywords::is_well_formed(keyword, limit));
        let pattern = keywords.get("pattern").and_then(Value::as_str);
        let constraints = Self {
            pattern: pattern.map(Pattern::new),
            keywords: (keywords.into_iter())
                .map(|(keyword, limit)| (keyword, canonical(&limit)))
                .collect(),
        };
        (!constraints.keywords.is_empty()).then(|| Box::new(constraints))
    }

    /// The values of its `enum`.
    pub(super) fn listed(&self) -> Option<&Vec<Value>> {
        let (_, values) = self
            .keywords
            .iter()
            .find(|(keyword, _)| keyword == "enum")?;
        values.as_array()
    }

    pub(super) fn pattern(&self) -> Option<&Pattern> {
        self.pattern.as_ref()
    }

    pub(super) fn check(&self, value: &Value) -> ConstraintResult {
        let mut verdict = ConstraintResult::Met;
        for (keyword, limit) in &self.keywords {
            let is_met = match (keyword.as_str(), value, &self.pattern) {
                ("pattern", Value::String(text), Some(pattern)) => pattern.matches(text),
                _ => Ok(meets(keyword, limit, value)),
            };
            match is_met {
                Ok(true) => {}
                Ok(false) => {
                    return ConstraintResult::Broken(ViolationKind::Invalid(
                        keyword.clone(),
                        limit.clone(),
                    ));
                }
                Err(reason) => verdict = ConstraintResult::Unchecked(reason),
            }
        }
        verdict
    }
}

fn meets(keyword: &str, limit: &Value, value: &Value) -> bool {
    let is_within = |size: usize| {
        keywords::count(limit).is_none_or(|limit| match keyword.starts_with("min") {
            true => size as u64 >= limit,
            false => size as u64 <= limit,
        })
    };
    match (keyword, value, limit) {
        ("enum", Value::String(_), Value::Array(listed)) => listed.contains(value),
        ("enum", _, Value::Array(listed)) => listed.contains(&canonical(value)),
        ("minimum", Value::Number(n), Value::Number(limit)) => compare(n, limit).is_ge(),
        ("maximum", Value::Number(n), Value::Number(limit)) => compare(n, limit).is_le(),
        ("exclusiveMinimum", Value::Number(n), Value::Number(limit)) => compare(n, limit).is_gt(),
        ("exclusiveMaximum", Value::Number(n), Value::Number(limit)) => compare(n, limit).is_lt(),
        ("multipleOf", Value::Number(n), Value::Number(step)) => is_multiple(n, step),
        ("minLength" | "maxLength", Value::String(text), _) => is_within(text.chars().count()),
        ("minItems" | "maxItems", Value::Array(items), _) => is_within(items.len()),
        ("minProperties" | "maxProperties", Value::Object(fields), _) => is_within(fields.len()),
        ("uniqueItems", Value::Array(items), Value::Bool(true)) => {
            items.iter().map(canonical).collect::<HashSet<_>>().len() == items.len()
        }
        ("format", Value::String(text), Value::String(name)) => {
            formats::named(name).is_none_or(|fits| fits(text))
        }
        _ => true,
    }
}

/// The same value with `1.0` as `1`, since JSON Schema holds them equal.
pub(super) fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(n) => whole(n)
            .and_then(Number::from_i128)
            .unwrap_or(n.clone())
            .into(),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => fields.iter().map(|(k, v)| (k, canonical(v))).collect(),
        _ => value.clone(),
    }
}

fn whole(number: &Number) -> Option<i128> {
    let float = || {
        number
            .as_f64()
            .filter(|n| n.fract() == 0.0 && n.abs() < 1e38)
    };
    number.as_i128().or_else(|| Some(float()? as i128))
}

/// Exact for integers, of which a float holds only those below 2^53.
fn compare(a: &Number, b: &Number) -> Ordering {
    match (whole(a), whole(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => a
            .as_f64()
            .partial_cmp(&b.as_f64())
            .unwrap_or(Ordering::Equal),
    }
}

fn is_multiple(number: &Number, step: &Number) -> bool {
    if let (Some(number), Some(step)) = (whole(number), whole(step)) {
        return number.checked_rem(step) == Some(0);
    }
    let quotient = number.as_f64().unwrap_or(0.0) / step.as_f64().unwrap_or(1.0);
    // 0.3 / 0.1 is not quite 3 in binary.
    (quotient - quotient.round()).abs() <= quotient.abs() * 4.0 * f64::EPSILON
}
