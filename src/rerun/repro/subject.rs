//! One resource of a reproduction: its block and its state.

use anyhow::{Context, ensure};
use regex::Regex;
use serde_json::{Value, json};

use super::Material;
use super::block::{Block, is_identifier, quoted};
use crate::model::exchange::Timestamp;
use crate::model::resource::{Action, Mode, Phase, Preconditions, ResourceChange, Values};

/// An item of `ignore_changes`, in which nothing can be code.
const ATTRIBUTE_PATH: &str = r#"^[A-Za-z_][\w-]*(\.[\w-]+|\[\d+\]|\["[^"\\$%\pC]*"\])*$"#;

/// One resource, or a provider whose set-up failed, within one Terraform command.
pub struct ReproducedResource<'a> {
    /// In the recording.
    pub label: String,
    /// In the reproduction, which has no modules and no keys.
    pub name: String,
    pub first: &'a ResourceChange,
    pub calls: Vec<&'a ResourceChange>,
    /// The command that made those calls, with its options. Empty if it was not recorded.
    pub command: &'a [String],
}

impl<'a> ReproducedResource<'a> {
    /// Of several commands, it takes the one in which the resource's first finding begins.
    pub fn new(label: &str, material: &Material<'a>) -> anyhow::Result<Self> {
        let is_own = |change: &&ResourceChange| {
            let is_wanted = match change.mode {
                Mode::Managed | Mode::Data => true,
                Mode::Provider => change.has_failed(),
                Mode::Other => false,
            };
            is_wanted && material.report.label(change) == label
        };
        let own = Vec::from_iter(material.changes.iter().filter(is_own));
        let is_one_command = |earlier: &&ResourceChange, later: &&ResourceChange| {
            let starts_again = matches!(
                (earlier.phase, later.phase),
                (Phase::Read | Phase::Plan | Phase::Apply, Phase::Read)
                    | (_, Phase::Import | Phase::Other | Phase::Configure)
            );
            !starts_again
        };
        let findings = material.report.findings.iter();
        let about = findings.filter(|finding| finding.is_about(label));
        let mut cited =
            about.filter_map(|finding| material.traffic.summary(*finding.exchanges.first()?));
        let time = cited
            .next()
            .map_or(Timestamp(i64::MAX), |summary| summary.started);
        let mut commands = own.chunk_by(is_one_command);
        let has_begun =
            |calls: &&[&ResourceChange]| calls[0].call().is_none_or(|call| call.started <= time);
        let calls = (commands.clone().rfind(has_begun).or(commands.next())).with_context(|| {
            format!("{label} is not a resource whose configuration was recorded")
        })?;
        let mut subject = Self {
            label: label.to_owned(),
            name: flat_name(calls[0]),
            first: calls[0],
            calls: calls.to_vec(),
            command: &[],
        };
        let setup = subject
            .configuring(material)
            .and_then(|call| call.setup.as_ref());
        subject.command = setup.map_or(&[], |own| &own.command);
        let local_name = subject
            .first
            .provider
            .rsplit('/')
            .next()
            .unwrap_or_default();
        ensure!(
            is_identifier(subject.type_name()) && is_identifier(local_name),
            "the type or the provider of {label} is not known"
        );
        Ok(subject)
    }

    /// The call that set up its provider.
    pub fn configuring(&self, material: &Material<'a>) -> Option<&'a ResourceChange> {
        let instances = self
            .calls
            .iter()
            .filter_map(|own| Some(&own.call()?.instance));
        let instances = Vec::from_iter(instances);
        material.changes.iter().find(|own| {
            own.mode == Mode::Provider
                && own
                    .call()
                    .is_some_and(|call| instances.contains(&&call.instance))
        })
    }

    /// For a provider, that of the resource which has Terraform set it up.
    pub fn type_name(&self) -> &str {
        let stand_in = self
            .first
            .setup
            .as_ref()
            .and_then(|own| own.resource_type.as_ref());
        stand_in.map_or(&self.first.type_name, |(name, _)| name)
    }

    pub fn address(&self) -> String {
        let mode = if self.first.mode == Mode::Data {
            "data."
        } else {
            ""
        };
        format!("{mode}{}.{}", self.type_name(), self.name)
    }

    pub fn has(&self, phase: Phase) -> bool {
        self.calls.iter().any(|call| call.phase == phase)
    }

    /// When it applied that action, counted in calls.
    fn applied(&self, action: Action) -> Option<usize> {
        let is_it = |call: &&ResourceChange| call.phase == Phase::Apply && call.action == action;
        self.calls.iter().position(is_it)
    }

    fn preconditions(&self) -> impl Iterator<Item = &'a Preconditions> + Clone {
        self.calls
            .iter()
            .filter_map(|call| call.preconditions.as_deref())
    }

    fn is_replaced_anyway(&self) -> bool {
        self.preconditions().any(|own| own.tainted)
            || self
                .calls
                .iter()
                .any(|call| !call.forces_replacement.is_empty())
    }

    /// A saved plan does not say so, but its calls show it.
    pub fn is_replaced_by_option(&self) -> bool {
        let is_named = |word: &String| {
            let address = word.strip_prefix("-replace=");
            address.is_some() && address == self.first.address.as_deref()
        };
        let is_replaced =
            self.applied(Action::Delete).is_some() && self.applied(Action::Create).is_some();
        self.command.iter().any(is_named) || is_replaced && !self.is_replaced_anyway()
    }

    /// A destroy plans each resource first, so a configuration does not show that it stays.
    fn is_removed(&self) -> bool {
        let is_destroy = self
            .command
            .iter()
            .any(|word| word.trim_start_matches('-') == "destroy");
        self.applied(Action::Delete).is_some()
            && self.applied(Action::Create).is_none()
            && (is_destroy || !self.is_replaced_anyway() && !self.is_replaced_by_option())
    }

    /// What an import by id asks for.
    pub fn import_id(&self) -> Option<&str> {
        let id = self.first.prior.value["id"].as_str();
        id.filter(|id| self.first.phase == Phase::Import && !id.is_empty())
    }

    /// With these arguments of Terraform's own. `None` for what the configuration no longer has.
    pub fn block(&self, meta_arguments: Vec<(String, String)>) -> Option<String> {
        if self.first.mode == Mode::Provider || self.is_removed() {
            return None;
        }
        // The last has the fewest unknown values.
        let mut block = match self.calls.iter().rfind(|call| !call.configured.is_absent()) {
            Some(call) => Block::of_values(&call.configured, &call.schema),
            None if self.applied(Action::Delete).is_some() => return None,
            None => self.block_without_configuration(),
        };
        block.arguments.splice(..0, meta_arguments);
        let lifecycle = self.lifecycle();
        if lifecycle != Block::default() {
            block.blocks.push(("lifecycle".into(), lifecycle));
        }
        let kind = if self.first.mode == Mode::Data {
            "data"
        } else {
            "resource"
        };
        Some(block.write(&format!(
            "{kind} \"{}\" \"{}\"",
            self.type_name(),
            self.name
        )))
    }

    fn lifecycle(&self) -> Block {
        let mut block = Block::default();
        if (self
            .applied(Action::Create)
            .zip(self.applied(Action::Delete)))
        .is_some_and(|(create, delete)| create < delete)
        {
            block.set("create_before_destroy", &true.into());
        }
        let mut lists = self.preconditions().map(|own| &own.ignore_changes);
        let written = lists.find(|own| !own.is_empty()).into_iter().flatten();
        let pattern = Regex::new(ATTRIBUTE_PATH);
        let paths = written.filter(|path| pattern.as_ref().is_ok_and(|own| own.is_match(path)));
        let ignored = match &Vec::from_iter(paths.map(String::as_str))[..] {
            [] => None,
            ["all"] => Some("all".to_owned()),
            paths => Some(format!("[{}]", paths.join(", "))),
        };
        block
            .arguments
            .extend(ignored.map(|own| ("ignore_changes".into(), own)));
        block
    }

    pub fn import_block(&self) -> Option<String> {
        (self.first.phase == Phase::Import).then_some(())?;
        let mut block = Block::default();
        block.arguments.push(("to".into(), self.address()));
        match self.import_id() {
            Some(id) => block.set("id", &id.into()),
            None => block.set(
                "identity",
                &self.first.preconditions.as_ref()?.identity.value,
            ),
        }
        Some(block.write("import"))
    }

    /// For a resource whose import, upgrade or refresh failed, or whose refresh dropped it.
    fn block_without_configuration(&self) -> Block {
        let noted = self.preconditions().find(|own| !own.schema.is_empty());
        let read = self.calls.iter().rfind(|call| call.phase == Phase::Read);
        let read = read.unwrap_or(&self.first);
        let schema = noted.map_or(&*read.schema, |own| &own.schema);
        let mut values = noted
            .and_then(|own| own.written.value.as_object())
            .cloned()
            .unwrap_or_default();
        // An item that is no literal is null.
        values.retain(|_, value| {
            !value
                .as_array()
                .is_some_and(|items| items.contains(&Value::Null))
        });
        let stored = self.preconditions().map(|own| &own.stored);
        let states = Vec::from_iter([&*read.new, &*read.prior].into_iter().chain(stored));
        for required in schema
            .iter()
            .filter(|own| own.required && !own.path.contains('.'))
        {
            let mut known = states.iter().map(|state| &state.value[&required.path]);
            let value = known.find(|value| !value.is_null()).cloned();
            values
                .entry(&required.path)
                .or_insert_with(|| value.unwrap_or_else(|| made_up(required.value_type.as_ref())));
        }
        let values = Values {
            value: values.into(),
            ..Values::default()
        };
        let mut block = Block::of_values(&values, schema);
        block.comments.push(
            "No call brought its configuration. These are its literals, and what the provider requires.".into(),
        );
        block
    }

    /// Its entry in the state. `provider` is the address of its provider's block.
    pub fn state(&self, provider: &str) -> Option<Value> {
        let instance = match self
            .first
            .setup
            .as_ref()
            .and_then(|own| own.resource_type.as_ref())
        {
            Some((_, version)) => json!({"schema_version": version, "attributes": {}}),
            None => self.instance()?,
        };
        Some(json!({
            "mode": "managed", "type": self.type_name(), "name": self.name,
            "provider": provider, "instances": [instance],
        }))
    }

    pub fn instance(&self) -> Option<Value> {
        let first = self.first;
        let known = first.preconditions.as_deref().cloned().unwrap_or_default();
        if first.mode != Mode::Managed
            || first.phase == Phase::Import
            || first.prior.is_absent() && known.stored.is_absent()
        {
            return None;
        }
        let mut instance = match known.stored_version {
            Some(version) => json!({"schema_version": version, "attributes": known.stored.value}),
            None => {
                let mut attributes = first.prior.value.clone();
                // The innermost first, since each wrapping moves what is within it.
                for (pointer, value_type) in known.types.iter().rev() {
                    if let Some(value) = attributes.pointer_mut(pointer) {
                        *value = json!({"value": value.take(), "type": value_type});
                    }
                }
                json!({"schema_version": first.schema_version.unwrap_or(0), "attributes": attributes})
            }
        };
        if known.tainted {
            instance["status"] = "tainted".into();
        }
        if let Some(version) = known.identity_version {
            instance["identity_schema_version"] = version.into();
            instance["identity"] = known.identity.value;
        }
        Some(instance)
    }
}

pub fn provider_in_state(source: &str, alias: Option<&str>) -> String {
    let alias = alias.map(|alias| format!(".{alias}"));
    format!("provider[{}]{}", quoted(source), alias.unwrap_or_default())
}

fn made_up(value_type: Option<&Value>) -> Value {
    match value_type.and_then(|own| own.as_str().or(own[0].as_str())) {
        Some("number") => 1.into(),
        Some("bool") => false.into(),
        Some("list" | "set" | "tuple") => json!([]),
        Some("map" | "object") => json!({}),
        _ => "unknown".into(),
    }
}

/// `module.shop["eu"].a_b.c[0]` as `shop_eu_c_0`.
fn flat_name(change: &ResourceChange) -> String {
    let address = change
        .address
        .as_deref()
        .filter(|_| change.mode != Mode::Provider);
    let words = address
        .unwrap_or("this")
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let words = words.filter(|word| !["", "module", "data", &change.type_name].contains(word));
    let name = Vec::from_iter(words).join("_");
    if is_identifier(&name) {
        name
    } else {
        format!("this{name}")
    }
}
