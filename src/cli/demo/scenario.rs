//! A scripted run with the findings that it must give. `scenarios/README.md` describes the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::Value;

use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::files::user_file;
use crate::model::event::Event;
use crate::model::resource::{
    Action, AttributeSchema, Diagnostic, Phase, ProviderCall, ResourceChange, Source, Values,
};
use crate::spec::api::Catalog;
use crate::spec::load;

pub const FIRST: &str = "cce-support-istio";
static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
const SCRIPT: &str = "scenario.yaml";
const SCHEMAS: [&str; 2] = ["schema.yaml", "schema.json"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub title: String,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    resources: Vec<Resource>,
    #[serde(default)]
    pub calls: Vec<ScenarioCall>,
    /// Every error and warning.
    #[serde(default)]
    findings: Vec<Expected>,
    #[serde(skip)]
    pub configuration: String,
    /// Its file's name and bytes.
    #[serde(skip)]
    schema: Option<(String, Vec<u8>)>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScenarioCall {
    /// Such as `GET https://api.test/things`.
    pub request: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// A string is sent as it is, and anything else as JSON.
    #[serde(default)]
    pub body: Value,
    pub status: Option<u16>,
    #[serde(default)]
    pub response: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Resource {
    address: String,
    phase: Phase,
    configured: Value,
    /// What the provider plans beyond the configuration.
    defaults: serde_json::Map<String, Value>,
    /// JSON Pointers.
    unknown: Vec<String>,
    prior: Value,
    state: Value,
    schema: Vec<AttributeSchema>,
    errors: Vec<Diagnostic>,
    /// JSON Pointers.
    forces_replacement: BTreeSet<String>,
    /// The provider is still at work on it when the scenario ends.
    unfinished: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    rule: String,
    severity: Option<Severity>,
    blame: Option<Blame>,
    /// The finding's attribute or pointer.
    field: Option<String>,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.dirs().filter_map(|folder| folder.path().to_str())
}

impl Scenario {
    /// A built-in scenario, or else a folder.
    pub fn open(name: &str) -> anyhow::Result<Self> {
        let (folder, is_built_in) = (Path::new(name), names().any(|known| known == name));
        let read = |file: &str| match is_built_in {
            true => BUILT_IN
                .get_file(folder.join(file))
                .map(|file| file.contents().to_vec()),
            false => std::fs::read(folder.join(file)).ok(),
        };
        let Some(script) = read(SCRIPT) else {
            bail!(
                "{name} is not a built-in scenario, nor a folder with a {SCRIPT}. `tfwire demo --list` lists them"
            );
        };
        let path = folder.join(SCRIPT);
        let tree = user_file::parse(&path, &user_file::whole_text(&path, &script[..])?)?;
        let mut scenario: Self =
            serde_json::from_value(tree).map_err(|error| anyhow!("{}: {error}", path.display()))?;
        for call in &scenario.calls {
            call.target().with_context(|| {
                format!(
                    "{}: `{}` is not like `GET https://host/path`",
                    path.display(),
                    call.request
                )
            })?;
        }
        scenario.configuration = user_file::whole_text(
            &folder.join("main.tf"),
            &read("main.tf").unwrap_or_default()[..],
        )?;
        scenario.schema = SCHEMAS
            .iter()
            .find_map(|file| Some((folder.join(file).display().to_string(), read(file)?)));
        Ok(scenario)
    }

    pub fn catalog(&self) -> anyhow::Result<Catalog> {
        self.schema.as_ref().map_or_else(
            || Ok(Catalog::default()),
            |(name, bytes)| load::catalog_from(name, bytes),
        )
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.resources.iter().map(|own| match own.unfinished {
            true => Event::Call(own.change().into()),
            false => Event::Resource(own.change().into()),
        })
    }

    #[cfg(test)]
    pub fn changes(&self) -> impl Iterator<Item = ResourceChange> {
        self.resources.iter().map(Resource::change)
    }

    /// A sentence for each error or warning that was not expected, and for each that is missing.
    pub fn surprises(&self, findings: &[Finding]) -> Vec<String> {
        let loud = || {
            findings
                .iter()
                .filter(|finding| finding.severity > Severity::Note)
        };
        let missing = self
            .findings
            .iter()
            .filter(|expected| !loud().any(|finding| expected.is(finding)));
        let extra =
            loud().filter(|finding| !self.findings.iter().any(|expected| expected.is(finding)));
        let missing = missing.map(|expected| {
            format!(
                "the scenario expects a {} finding that did not come",
                expected.rule
            )
        });
        missing
            .chain(extra.map(|finding| {
                format!(
                    "the scenario does not expect this {}: {}",
                    finding.rule, finding.message
                )
            }))
            .collect()
    }
}

impl ScenarioCall {
    /// The method and the URL.
    pub fn target(&self) -> Option<(&str, crate::model::exchange::Url)> {
        let (method, url) = self.request.trim().split_once(' ')?;
        url.trim()
            .starts_with("https://")
            .then(|| (method, url.trim().into()))
    }
}

impl Resource {
    fn change(&self) -> ResourceChange {
        let values = |value: &Value| Values {
            value: value.clone(),
            ..Values::default()
        };
        let mut planned = values(&self.configured);
        if let Value::Object(attributes) = &mut planned.value {
            attributes.extend(self.defaults.clone());
        }
        planned.unknown.extend(self.unknown.clone());
        let mut configured = values(&self.configured);
        configured.unknown.extend(
            self.unknown
                .iter()
                .filter(|at| self.configured.pointer(at).is_some())
                .cloned(),
        );
        let block = crate::model::resource::without_keys(&self.address);
        ResourceChange {
            address: Some(self.address.clone()),
            type_name: block.rsplit('.').nth(1).unwrap_or_default().to_owned(),
            phase: self.phase,
            action: Action::between(&self.prior, &self.configured),
            configured: configured.into(),
            planned: planned.into(),
            prior: values(&self.prior).into(),
            new: values(&self.state).into(),
            schema: self.schema.clone().into(),
            forces_replacement: self.forces_replacement.clone(),
            diagnostics: self
                .errors
                .iter()
                .map(|error| Diagnostic {
                    error: true,
                    ..error.clone()
                })
                .collect(),
            // A step that ends before any request is known only from the plugin protocol.
            source: match self.phase {
                Phase::Validate | Phase::Plan => Source::Tap(ProviderCall::default()),
                _ => Source::Plan,
            },
            ..ResourceChange::default()
        }
    }
}

impl Expected {
    fn is(&self, finding: &Finding) -> bool {
        self.rule == finding.rule.name()
            && self
                .severity
                .is_none_or(|severity| severity == finding.severity)
            && self.blame.is_none_or(|blame| blame == finding.blame)
            && (self.field.is_none()
                || self.field == finding.attribute
                || self.field == finding.pointer)
    }
}
