//! A regular expression in JavaScript's syntax, as JSON Schema has them.

use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder};

/// Keeps a pattern such as `\p{L}{1,65535}` from costing seconds and megabytes.
const SIZE_LIMIT: usize = 1 << 20;
const BACKTRACK_LIMIT: usize = 100_000;

/// Compiled when it is first used, as most of a description's patterns never are.
pub struct Pattern {
    source: String,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            regex: OnceLock::new(),
        }
    }

    /// `Err` says why it cannot be known.
    pub fn matches(&self, text: &str) -> Result<bool, String> {
        let unchecked = |why| format!("the pattern `{}` {why}", self.source);
        let regex = self.regex.get_or_init(|| compile(&self.source)).as_ref();
        let regex = regex.ok_or_else(|| unchecked("is too large or does not compile"))?;
        regex
            .is_match(text)
            .map_err(|_| unchecked("takes too long"))
    }
}

fn compile(source: &str) -> Option<Regex> {
    RegexBuilder::new(&jsonschema_regex::to_rust_regex(source).ok()?)
        .delegate_size_limit(SIZE_LIMIT)
        .backtrack_limit(BACKTRACK_LIMIT)
        .build()
        .ok()
}
