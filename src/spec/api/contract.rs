//! What one operation takes and returns, whichever kind of description said so.

use crate::spec::schema::{NodeId, Schemas};

#[derive(Default)]
pub struct Contract {
    /// Such as `POST /keys/{name}` or `sqs CreateQueue`.
    pub name: String,
    /// The names of all the operations on its path, where a description has paths.
    pub neighbours: Vec<String>,
    pub dialect: Dialect,
    pub schemas: Schemas,
    pub parameters: Vec<Parameter>,
    /// The query is described as a whole, so its names are not among the parameters.
    pub takes_any_query: bool,
    pub request: Vec<Content>,
    pub needs_body: bool,
    pub responses: Vec<(Statuses, Vec<Content>)>,
    /// The bodies are the user's own data, such as a stored object, and may be anything.
    pub opaque: bool,
    /// Why parts of the operation are not checked, beside those that its schemas know of.
    pub unchecked: Vec<String>,
}

/// Where a contract comes from, which decides how much a departure from it means.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dialect {
    #[default]
    OpenApi,
    Kubernetes,
    Google,
    Aws,
    /// A bare JSON Schema.
    Schema,
    /// An `[[expect]]` table in `tfwire.toml`.
    Expectation,
}

pub struct Parameter {
    pub name: String,
    pub location: ParameterLocation,
    pub required: bool,
    /// `None` for a value that is not checked.
    pub schema: Option<NodeId>,
    pub items: ListStyle,
}

/// How a parameter's list is written.
#[derive(Clone, Copy)]
pub enum ListStyle {
    /// It is no list.
    One,
    /// `tag=a&tag=b`
    Repeated,
    /// `tag=a,b`, which may be repeated too.
    Separated(char),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParameterLocation {
    /// Its position among the template's parameters.
    Path(usize),
    Query,
    Header,
}

/// A body's schema under one media type.
pub struct Content {
    pub media_type: String,
    pub schema: NodeId,
}

/// Ordered from the most to the least specific.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Statuses {
    Exactly(u16),
    /// The first digit, as in `4XX`.
    Class(u16),
    Default,
}

impl Contract {
    pub fn response(&self, status: u16) -> &[Content] {
        let lists_success = || {
            let mut all = self.responses.iter();
            all.any(|(s, _)| matches!(s, Statuses::Exactly(200..300) | Statuses::Class(2)))
        };
        let covering = self.responses.iter().filter(|(listed, _)| match listed {
            Statuses::Exactly(code) => *code == status,
            Statuses::Class(class) => *class == status / 100,
            // Beside a success, `default` describes errors.
            Statuses::Default => status >= 400 || !lists_success(),
        });
        let closest = covering.min_by_key(|(listed, _)| *listed);
        closest.map_or(&[], |(_, contents)| contents)
    }
}

impl Content {
    pub const ANY: &str = "*/*";

    pub fn any(schema: NodeId) -> Self {
        Self {
            media_type: Self::ANY.to_owned(),
            schema,
        }
    }
}

impl Statuses {
    pub fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "default" => Some(Self::Default),
            code => match code.strip_suffix("xx") {
                Some(class) => class.parse().ok().map(Self::Class),
                None => code.parse().ok().map(Self::Exactly),
            },
        }
    }
}
