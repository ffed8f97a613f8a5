//! Which pieces of text may differ between two runs of one configuration.

use std::collections::HashSet;

use regex::Regex;

use crate::mask;
use crate::model::resource::ResourceChange;

pub const PLACEHOLDER: &str = "REDACTED[0-9]{8}";
pub const UUID: &str = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";

/// What the plugin SDK appends to a `name_prefix`: the time in 18 digits, and a counter.
pub const NAME_SUFFIX: &str = "20[0-9]{2}[01][0-9][0-3][0-9][0-2][0-9]{9}[0-9a-f]{8}";

/// The random number that ends the names in acceptance tests, such as `tf-acc-test-5577006791947779410`.
pub const TEST_SUFFIX: &str = r"[-_][0-9]{15,19}(?-u:\b)";

/// The attributes in which the random provider's resources hold what they drew.
const DRAWN: [&str; 6] = ["b64_std", "b64_url", "dec", "hex", "id", "result"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// Any text may stand for it: a masked secret, or what the random provider drew.
    Opaque,
    /// Made up by the client, as its shape shows.
    Generated,
    /// Made up by the client, or the id of something that already exists.
    Uuid,
}

pub struct Lexicon {
    pattern: Regex,
    bytes: regex::bytes::Regex,
    uuid: Regex,
    drawn: HashSet<String>,
}

impl Lexicon {
    pub fn new(generated: &[Regex], resources: &[ResourceChange]) -> Result<Self, regex::Error> {
        let drawn: HashSet<_> = resources.iter().flat_map(drawn).collect();
        let mut longest_first: Vec<_> = drawn.iter().map(|text| regex::escape(text)).collect();
        longest_first.sort_by_key(|text| std::cmp::Reverse(text.len()));

        let own = generated.iter().map(Regex::as_str);
        let built_in = [PLACEHOLDER, NAME_SUFFIX, UUID, TEST_SUFFIX];
        let all = own
            .chain(built_in)
            .chain(longest_first.iter().map(|t| &**t));
        let pattern = all
            .map(|p| format!("(?:{p})"))
            .collect::<Vec<_>>()
            .join("|");
        Ok(Self {
            bytes: regex::bytes::Regex::new(&pattern)?,
            pattern: Regex::new(&pattern)?,
            uuid: Regex::new(&format!("^{UUID}$"))?,
            drawn,
        })
    }

    pub fn find<'a>(&self, text: &'a str) -> impl Iterator<Item = regex::Match<'a>> {
        self.pattern.find_iter(text).filter(|m| !m.is_empty())
    }

    /// Each variable in a body of any format, and where it starts.
    pub fn find_in_bytes<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, &'a str)> {
        let found = self.bytes.find_iter(bytes).filter(|m| !m.is_empty());
        found.filter_map(|m| Some((m.start(), str::from_utf8(m.as_bytes()).ok()?)))
    }

    /// The text without its variables.
    pub fn blank<'a>(&self, text: &'a str) -> std::borrow::Cow<'a, str> {
        self.pattern.replace_all(text, "")
    }

    /// Whether any text may stand for a part of this one.
    pub fn is_opaque(&self, text: &str) -> bool {
        mask::has_placeholder(text) || self.find(text).any(|v| self.drawn.contains(v.as_str()))
    }

    pub fn kind(&self, variable: &str) -> VariableKind {
        if mask::has_placeholder(variable) || self.drawn.contains(variable) {
            VariableKind::Opaque
        } else if self.uuid.is_match(variable) {
            VariableKind::Uuid
        } else {
            VariableKind::Generated
        }
    }
}

/// Shorter values would turn up by chance in other text.
fn drawn(resource: &ResourceChange) -> Vec<String> {
    if !resource.provider.ends_with("/random") {
        return Vec::new();
    }
    let values = DRAWN
        .iter()
        .filter_map(|name| resource.new.value.get(name)?.as_str());
    let distinct = values.filter(|text| text.len() >= 4 && *text != "none");
    distinct.map(str::to_owned).collect()
}
