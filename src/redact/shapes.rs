//! Secrets that give themselves away in free text: by their shape, or by what they are assigned to.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names;
use super::secrets::Reach;

/// In each, the group is the secret. What is around it stays, so that a replayed value still parses.
const SHAPES: [&str; 7] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])*((?:[^-]|-[^-])*?[^-\s])(?:\s|\\[rn])*(?:-----|\z)",
    // Providers read a JWT's claims; only its signature makes it a credential.
    r"eyJ[\w-]{8,}\.eyJ[\w-]{2,}\.([\w-]{8,})",
    r#"://[^/\s:@"]*:([^/\s@"]+)@"#,
    // A data source name of Go's MySQL driver.
    r#"\b\w+:([^\s@"{]+)@(?:tcp|unix)\("#,
    r"Bearer ([\w.~+/-]{16,}=*)",
    r"hooks\.slack\.com/services/([\w/]{20,})",
    concat!(
        r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hv[sbr]\.|ya29\.|AIza|[sr]k_(?:live|test)_",
        r"|dop_v1_|\w{14}\.atlasv1\.)[\w.-]{19,}\w|(?:AKIA|ASIA)[A-Z0-9]{16}\b)"
    ),
];

/// A name and its value: in quotes, after `=`, in YAML, in XML, after an option, and in SQL.
const ASSIGNMENTS: [&str; 6] = [
    r#"([\w.-]{3,64})\\?["']?[ \t]*[:=][ \t]*\\?["']([^"'\\\n]+)"#,
    r#"([\w.-]{3,64})=([^\s&;,"'<>\\]+)"#,
    r"(?m)^[ \t-]*([\w.-]{3,64})(?::| =) +([^\s\x22'{\[|>]+)[ \t\r]*$",
    r"<([\w:.-]{3,64})>([^<\s]+)<",
    r#"--([\w-]*(?:password|token|secret|key)) +["']?([^\s"'\\;|&<>-][^\s"'\\;|&<>]*)"#,
    r"\b(PASSWORD|IDENTIFIED BY) +'([^'\n]+)'",
];

/// Every match of `SHAPES` has one of these or an `@`. The second is the first in base64, and the
/// third starts gzip in base64.
const SHAPE_HINTS: &str = r"-----BEGIN|LS0tLS1CRUdJTi|H4sI|IDENTIFIED|eyJ|Bearer |hooks\.slack|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hv[sbr]\.|ya29\.|AIza|k_live_|k_test_|dop_v1_|\.atlasv1\.|AKIA|ASIA";

fn compile<const N: usize>(patterns: [&str; N]) -> Vec<Regex> {
    let compiled = patterns.map(|pattern| Regex::new(&format!("(?-u){pattern}")));
    compiled.into_iter().flatten().collect()
}

/// Whether the bytes have a telling name or shape anywhere. Most do not, and need no closer look.
pub fn may_hold_secret(bytes: &[u8]) -> bool {
    // Case-insensitive matching would rule out the regex crate's vectorised search.
    static NAME: LazyLock<Vec<Regex>> = LazyLock::new(|| compile([names::HINTS]));
    let lower = bytes.to_ascii_lowercase();
    NAME.iter().any(|hint| hint.is_match(&lower)) || may_have_shape(bytes)
}

fn may_have_shape(bytes: &[u8]) -> bool {
    static HINT: LazyLock<Vec<Regex>> = LazyLock::new(|| compile([SHAPE_HINTS]));
    bytes.contains(&b'@') || HINT.iter().any(|hint| hint.is_match(bytes))
}

/// Where the secrets of a known shape are.
pub fn shaped(text: &[u8]) -> Vec<(Range<usize>, Reach)> {
    static ALL: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(SHAPES));
    if !may_have_shape(text) {
        return Vec::new();
    }
    let found = ALL.iter().flat_map(|shape| shape.captures_iter(text));
    found
        .filter_map(|found| Some((found.get(1)?.range(), Reach::Everywhere)))
        .collect()
}

/// Where the values are that the text assigns to a telling name.
pub fn assigned(text: &[u8]) -> Vec<(Range<usize>, Reach)> {
    static ALL: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(ASSIGNMENTS));
    if memchr::memchr3(b'=', b':', b'<', text).is_none() && !text.contains(&b' ') {
        return Vec::new();
    }
    let found = ALL
        .iter()
        .flat_map(|assignment| assignment.captures_iter(text));
    let secrets = found.filter_map(|found| {
        let (name, value) = (
            str::from_utf8(found.get(1)?.as_bytes()).ok()?,
            found.get(2)?,
        );
        // `$TOKEN` and `{{password}}` refer to a secret that is elsewhere.
        let text = str::from_utf8(value.as_bytes())
            .ok()
            .filter(|t| !t.starts_with(['$', '{']))?;
        if names::holds_signature(name) {
            Some((value.range(), Reach::Nowhere))
        } else {
            let is_secret = name == "IDENTIFIED BY" || names::holds_secret(name, text);
            is_secret.then(|| (value.range(), Reach::IfRandom))
        }
    });
    secrets.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert_eq!(compile(SHAPES).len(), SHAPES.len());
        assert_eq!(compile(ASSIGNMENTS).len(), ASSIGNMENTS.len());
    }
}
