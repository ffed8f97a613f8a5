//! `tfwire.toml`.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use globset::GlobMatcher;
use serde::Deserialize;

use crate::diagnosis::conformance::{Ignore, Policy};
use crate::diagnosis::finding::Severity;
use crate::diagnosis::rules;
use crate::files::toml_error;
use crate::files::user_file;
use crate::mask;
use crate::spec::api::glob;
use crate::spec::load::expectation::Expectation;

const FILE: &str = "tfwire.toml";
/// The file comes with a cloned repository, so it may not weaken or redirect anything.
const FLAGS_ONLY: [&str; 10] = [
    "bind",
    "ca-dir",
    "client-cert",
    "connect-to",
    "experiment",
    "insecure",
    "no-redact",
    "no-tap",
    "overwrite",
    "upstream-ca",
];

/// What `tfwire.toml` sets. Flags take precedence.
#[derive(Default)]
pub struct Settings {
    pub schemas: Vec<String>,
    pub port: Option<u16>,
    pub record: Option<PathBuf>,
    pub passthrough: Vec<String>,
    /// `Some(None)` is `never`.
    pub fail_on: Option<Option<Severity>>,
    /// Text that the client makes up anew in each run.
    pub generated: Vec<regex::Regex>,
    pub redact: mask::Extra,
    pub policy: Policy,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    schema: Texts,
    port: Option<u16>,
    record: Option<PathBuf>,
    passthrough: Texts,
    fail_on: Option<String>,
    generated: Texts,
    redact: WrittenRedact,
    expect: Vec<Expectation>,
    ignore: Vec<WrittenIgnore>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenRedact {
    fields: Texts,
    patterns: Texts,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenIgnore {
    rule: Option<String>,
    resource: Option<String>,
    field: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Texts {
    One(String),
    Many(Vec<String>),
    #[default]
    #[serde(skip)]
    None,
}

impl Texts {
    fn list(self) -> Vec<String> {
        match self {
            Self::One(text) => vec![text],
            Self::Many(texts) => texts,
            Self::None => Vec::new(),
        }
    }
}

impl Settings {
    /// Reads `tfwire.toml` in the working directory, if there is one.
    pub fn load() -> anyhow::Result<Self> {
        match std::fs::metadata(FILE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            _ => Self::parse(&user_file::text(Path::new(FILE))?),
        }
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let written: Written = toml::from_str(text).map_err(|error| explain(text, &error))?;
        written.compile().context(FILE)
    }
}

impl Written {
    fn compile(self) -> anyhow::Result<Settings> {
        let stays_inside = |path: &PathBuf| {
            path.components()
                .all(|c| matches!(c, Component::Normal(_) | Component::CurDir))
        };
        ensure!(
            self.record.iter().all(stays_inside),
            "`record` must be within this folder. For another place, pass --record"
        );
        let fail_on = match self
            .fail_on
            .map(|text| text.to_ascii_lowercase())
            .as_deref()
        {
            None => None,
            Some("error") => Some(Some(Severity::Error)),
            Some("warning") => Some(Some(Severity::Warning)),
            Some("never") => Some(None),
            Some(other) => bail!("`fail-on` is error, warning or never, not `{other}`"),
        };
        let numbered = (1..).zip(&self.expect);
        let expectations = numbered.map(|(n, table)| {
            table
                .compile()
                .with_context(|| format!("[[expect]] number {n}"))
        });
        let patterns = self
            .redact
            .patterns
            .list()
            .into_iter()
            .map(|text| text.parse().context("redact.patterns"));
        let generated = self
            .generated
            .list()
            .into_iter()
            .map(|text| text.parse().context("generated"));
        Ok(Settings {
            schemas: self.schema.list(),
            port: self.port,
            record: self.record,
            passthrough: self.passthrough.list(),
            fail_on,
            generated: generated.collect::<Result<_, _>>()?,
            redact: mask::Extra {
                names: self.redact.fields.list(),
                patterns: patterns.collect::<Result<_, _>>()?,
            },
            policy: Policy {
                expectations: expectations.collect::<Result<_, _>>()?,
                ignores: self
                    .ignore
                    .iter()
                    .map(WrittenIgnore::compile)
                    .collect::<Result<_, _>>()
                    .context("[[ignore]]")?,
            },
        })
    }
}

impl WrittenIgnore {
    fn compile(&self) -> anyhow::Result<Ignore> {
        ensure!(
            [&self.rule, &self.resource, &self.field]
                .into_iter()
                .flatten()
                .any(|text| !text.is_empty()),
            "it would silence everything. Add `rule`, `resource` or `field`"
        );
        // Brackets hold an index here, not a class of characters.
        let pattern = |text: &Option<String>| -> anyhow::Result<Option<GlobMatcher>> {
            let escaped = text.iter().flat_map(|text| text.chars()).map(|c| match c {
                '[' | ']' => format!("[{c}]"),
                _ => c.to_string(),
            });
            glob(&escaped.collect::<String>())
        };
        Ok(Ignore {
            rule: self.rule.as_deref().map(rules::named).transpose()?,
            resource: pattern(&self.resource)?,
            field: pattern(&self.field)?,
        })
    }
}

fn explain(text: &str, error: &toml::de::Error) -> anyhow::Error {
    if let Some((key, _)) = toml_error::unknown_key(error)
        && let flag = key.to_ascii_lowercase().replace('_', "-")
        && FLAGS_ONLY.contains(&flag.as_str())
    {
        let place = toml_error::place(FILE, text, error);
        return anyhow!(
            "{place}: `{key}` cannot be set in a file that may come with a cloned repository. Pass --{flag} instead"
        );
    }
    toml_error::explain(FILE, text, error)
}
