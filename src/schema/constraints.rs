use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Map, Value, json};

use super::Problem;

/// Keeps a pattern such as `\p{L}{1,65535}` from costing seconds and megabytes.
pub(super) const PATTERN_SIZE_LIMIT: usize = 1 << 20;
const BACKTRACK_LIMIT: usize = 100_000;

/// JSON Schema 2020-12 keywords that judge a value without looking at another schema.
pub struct Constraints {
    keywords: Value,
    validator: OnceLock<Option<Validator>>,
}

impl Constraints {
    pub fn new(keywords: Map<String, Value>) -> Option<Box<Self>> {
        (!keywords.is_empty()).then(|| {
            Box::new(Self {
                keywords: keywords.into(),
                validator: OnceLock::new(),
            })
        })
    }

    /// Whether just one value is allowed, as in the field that tells branches apart.
    pub(super) fn is_tag(&self) -> bool {
        self.keywords["enum"].as_array().map(Vec::len) == Some(1)
    }

    pub(super) fn check(&self, value: &Value) -> Option<Problem> {
        let validator = self.validator.get_or_init(|| self.compile()).as_ref()?;
        if validator.is_valid(value) {
            return None;
        }
        let error = validator.validate(value).err()?;
        if matches!(
            error.kind(),
            ValidationErrorKind::BacktrackLimitExceeded { .. }
        ) {
            return None;
        }
        let keyword = error.kind().keyword();
        let limit = self.keywords.get(keyword)?.clone();
        Some(Problem::Invalid(keyword.to_owned(), limit))
    }

    /// A keyword that does not compile, such as a bad pattern, costs only itself.
    fn compile(&self) -> Option<Validator> {
        build(&self.keywords).or_else(|| {
            let mut sound = self.keywords.as_object()?.clone();
            sound.retain(|keyword, limit| build(&json!({keyword: limit})).is_some());
            build(&sound.into())
        })
    }
}

fn build(schema: &Value) -> Option<Validator> {
    let patterns = PatternOptions::fancy_regex()
        .size_limit(PATTERN_SIZE_LIMIT)
        .backtrack_limit(BACKTRACK_LIMIT);
    let options = jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(true)
        .with_pattern_options(patterns);
    options.build(schema).ok()
}
