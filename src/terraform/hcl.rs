//! HCL, parsed within limits.

use anyhow::{anyhow, ensure};
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::parser;
use hcl_edit::structure::Body;
use hcl_edit::template::Template;
use serde_json::Value;

/// The parser has its own limits on nesting.
const MAX_BYTES: usize = 16 << 20;

/// The error names a line and does not quote it, since it may hold a secret.
pub fn parse(text: &str) -> anyhow::Result<Body> {
    ensure!(
        text.len() <= MAX_BYTES,
        "it is over {} MiB",
        MAX_BYTES >> 20
    );
    parser::parse_body(text).map_err(|error| {
        let is_deep = error.message().contains("depth");
        let what = if is_deep {
            "is nested too deeply"
        } else {
            "is not valid HCL"
        };
        anyhow!("line {} {what}", error.location().line())
    })
}

pub fn parse_expression(text: &str) -> Option<Expression> {
    (text.len() <= MAX_BYTES).then(|| parser::parse_expr(text.trim()).ok())?
}

pub fn parse_template(text: &str) -> Option<Template> {
    (text.len() <= MAX_BYTES).then(|| parser::parse_template(text).ok())?
}

pub fn key_name(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str()),
        ObjectKey::Expression(name) => name.as_str(),
    }
}

/// In JSON syntax, a block is an object or an array of them.
pub fn one_or_many(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_text_are_no_nesting() {
        let colours = "\\u001b[31m{(".repeat(100);
        let text = format!(
            "# {colours}\na = \"{colours}\" /* {colours} */\nb = <<-E\r\n {colours} ${{c}} $${{\r\n E\r\nd = [1]\n"
        );
        assert_eq!(parse(&text).unwrap().len(), 3);
    }

    #[test]
    fn what_would_overflow_the_stack_is_refused() {
        for (start, end) in [
            ("[", "]"),
            ("f(", ")"),
            ("{a=", "}"),
            ("\"${", "}\""),
            ("1+", ""),
            ("!", ""),
            ("a?b:", ""),
        ] {
            let nested = |count| format!("a = {}1{}\n", start.repeat(count), end.repeat(count));
            parse(&nested(30)).unwrap();
            assert!(parse(&nested(100_000)).is_err(), "{start}");
        }
        let refusal = parse(&format!("a = {}", "[".repeat(100))).unwrap_err();
        assert_eq!(refusal.to_string(), "line 1 is nested too deeply");
        assert!(parse_template(&"%{if a}".repeat(100_000)).is_none());
    }
}
