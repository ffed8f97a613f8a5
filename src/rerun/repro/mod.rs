//! Cuts a recording down to some resources, with a configuration and a state to replay it from.

mod block;
mod excerpt;
mod provider;
pub mod provider_blocks;
#[cfg(test)]
mod tests;

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::diagnosis::check::Report;
use crate::model::exchange::Timestamp;
use crate::model::resource::{Action, Mode, Phase, Provider, ResourceChange, Values};
use crate::model::traffic::Traffic;
use block::{Block, UNKNOWN, is_identifier, quoted};
pub use excerpt::RecordingExcerpt;
pub use provider::ProviderSettings;
use provider::Requests;

/// What a reproduction is made from. All of it is masked.
pub struct Material<'a> {
    pub traffic: &'a dyn Traffic,
    pub report: &'a Report,
    pub changes: &'a [ResourceChange],
    pub providers: &'a [Provider],
    /// The user's blocks for the provider with this source address.
    pub settings: &'a dyn Fn(&str) -> Vec<ProviderSettings>,
}

pub struct Reproduction {
    pub configuration: String,
    pub state: Value,
    /// Under their new addresses.
    pub calls: Vec<ResourceChange>,
    pub exchanges: Vec<crate::model::exchange::ExchangeId>,
    pub providers: Vec<Provider>,
    /// Terraform's, after the program's name.
    pub arguments: &'static str,
}

/// One resource, within one Terraform command.
struct Subject<'a> {
    /// In the reproduction, which has no modules and no keys.
    name: String,
    first: &'a ResourceChange,
    calls: Vec<&'a ResourceChange>,
}

impl Reproduction {
    pub fn new(labels: &[&str], material: &Material) -> anyhow::Result<Self> {
        let mut subjects: Vec<Subject> = Vec::new();
        for label in labels {
            let mut subject = Subject::new(label, material)?;
            while subjects
                .iter()
                .any(|other| other.address() == subject.address())
            {
                subject.name.push('_');
            }
            subjects.push(subject);
        }
        let chosen = Vec::from_iter(subjects.iter().flat_map(|subject| &subject.calls).copied());
        let excerpt =
            RecordingExcerpt::new(&chosen, material.changes, material.traffic, material.report);
        let mut calls = Vec::from_iter(excerpt.calls.iter().map(|&call| {
            let is_own =
                |subject: &&Subject| subject.calls.iter().any(|own| std::ptr::eq(*own, call));
            ResourceChange {
                address: subjects.iter().find(is_own).map(Subject::address),
                // A reproduction is one folder, and is replayed from within.
                unit: call.unit.as_ref().map(|_| ".".into()),
                ..call.clone()
            }
        }));
        calls.sort_by_key(|change| change.call().map(|call| call.ended));

        let mut providers = IndexMap::<_, ProviderBlocks>::new();
        let mut blocks = Vec::new();
        for subject in &subjects {
            let source = &subject.first.provider;
            let own = providers
                .entry(source)
                .or_insert_with(|| ProviderBlocks::new(source, material));
            let reference = own.add(subject, &excerpt, material);
            blocks.extend(subject.blocks(reference));
        }
        if blocks.iter().any(|block| block.contains(UNKNOWN)) {
            blocks.push(
                "resource \"terraform_data\" \"unknown\" {\n  input = timestamp()\n}\n".into(),
            );
        }
        let mut requirements = Block::default();
        for own in providers.values() {
            requirements
                .arguments
                .push((own.name.clone(), own.requirement()));
        }
        let mut terraform = Block::default();
        terraform
            .blocks
            .push(("required_providers".into(), requirements));
        let head = providers.values().flat_map(ProviderBlocks::write);
        let all = [terraform.write("terraform")]
            .into_iter()
            .chain(head)
            .chain(blocks);

        let states = Vec::from_iter(subjects.iter().filter_map(Subject::state));
        let has = |subject: &Subject, phase| subject.calls.iter().any(|call| call.phase == phase);
        let is_unrefreshed = |subject: &Subject| {
            subject.state().is_some() && !has(subject, Phase::Read) && subject.first.source.is_tap()
        };
        let applies = subjects.iter().any(|subject| has(subject, Phase::Apply));
        Ok(Self {
            configuration: Vec::from_iter(all).join("\n"),
            state: json!({"version": 4, "serial": 1, "lineage": "tfwire-reproduction", "outputs": {}, "resources": states}),
            calls,
            exchanges: excerpt.exchanges.into_iter().collect(),
            providers: providers.into_values().map(|own| own.provider).collect(),
            arguments: match (applies, subjects.iter().any(is_unrefreshed)) {
                (true, false) => "apply -auto-approve",
                (true, true) => "apply -auto-approve -refresh=false",
                (false, false) => "plan",
                (false, true) => "plan -refresh=false",
            },
        })
    }
}

impl<'a> Subject<'a> {
    /// Of several commands, it takes the one in which the resource's first finding begins.
    fn new(label: &str, material: &Material<'a>) -> anyhow::Result<Self> {
        let is_own = |change: &&ResourceChange| {
            material.report.label(change) == label
                && matches!(change.mode, Mode::Managed | Mode::Data)
        };
        let own = Vec::from_iter(material.changes.iter().filter(is_own));
        let is_one_command = |earlier: &&ResourceChange, later: &&ResourceChange| {
            !matches!(
                (earlier.phase, later.phase),
                (
                    Phase::Read | Phase::Plan | Phase::Apply,
                    Phase::Read | Phase::Import
                )
            )
        };
        let about = material
            .report
            .findings
            .iter()
            .filter(|finding| finding.is_about(label));
        let cited =
            about.filter_map(|finding| material.traffic.summary(*finding.exchanges.first()?));
        let time = cited
            .map(|summary| summary.started)
            .next()
            .unwrap_or(Timestamp(i64::MAX));
        let mut commands = own.chunk_by(is_one_command);
        let has_begun =
            |calls: &&[&ResourceChange]| calls[0].call().is_none_or(|call| call.started <= time);
        let calls = (commands.clone().rfind(has_begun).or(commands.next())).with_context(|| {
            format!("{label} is not a resource whose configuration was recorded")
        })?;
        let first = calls[0];
        let local_name = first.provider.rsplit('/').next().unwrap_or_default();
        ensure!(
            is_identifier(&first.type_name) && is_identifier(local_name),
            "the type or the provider of {label} is not known"
        );
        Ok(Self {
            name: flat_name(first),
            first,
            calls: calls.to_vec(),
        })
    }

    fn address(&self) -> String {
        let mode = if self.first.mode == Mode::Data {
            "data."
        } else {
            ""
        };
        format!("{mode}{}.{}", self.first.type_name, self.name)
    }

    /// None for a resource that is destroyed. `provider` is its `provider` argument, if it needs one.
    fn blocks(&self, provider: Option<String>) -> Vec<String> {
        let mut blocks = Vec::new();
        // The last has the fewest unknown values.
        let configured = self.calls.iter().rfind(|call| !call.configured.is_absent());
        let mut block = match configured {
            Some(call) => Block::of_values(&call.configured, &call.schema),
            None if self.calls.iter().any(|call| call.action == Action::Delete) => return blocks,
            // The refresh failed or dropped it, so no call brought its configuration.
            None => self.block_from_state(),
        };
        block.arguments.splice(
            ..0,
            provider.map(|reference| ("provider".into(), reference)),
        );
        let kind = if self.first.mode == Mode::Data {
            "data"
        } else {
            "resource"
        };
        blocks.push(block.write(&format!(
            "{kind} \"{}\" \"{}\"",
            self.first.type_name, self.name
        )));
        if self.first.phase == Phase::Import {
            let mut import = Block::default();
            import.arguments.push(("to".into(), self.address()));
            import.set("id", &self.first.prior.value["id"]);
            blocks.push(import.write("import"));
        }
        blocks
    }

    /// With only what the provider requires.
    fn block_from_state(&self) -> Block {
        let known = self
            .calls
            .iter()
            .rfind(|call| call.phase == Phase::Read)
            .unwrap_or(&self.first);
        let mut required = known.prior.value.as_object().cloned().unwrap_or_default();
        required.retain(|name, _| {
            known
                .schema
                .iter()
                .any(|own| own.required && own.path == *name)
        });
        let values = Values {
            value: required.into(),
            ..Values::default()
        };
        let mut block = Block::of_values(&values, &known.schema);
        block
            .comments
            .push("Its configuration was not recorded. These values are from the state.".into());
        block
    }

    fn state(&self) -> Option<Value> {
        let first = self.first;
        let has_state =
            first.mode == Mode::Managed && first.phase != Phase::Import && !first.prior.is_absent();
        has_state.then(|| json!({
            "mode": "managed", "type": first.type_name, "name": self.name,
            "provider": format!("provider[{}]", quoted(&first.provider)),
            "instances": [{"schema_version": first.schema_version.unwrap_or(0), "attributes": first.prior.value}],
        }))
    }
}

/// `module.shop["eu"].a_b.c[0]` as `shop_eu_c_0`.
fn flat_name(change: &ResourceChange) -> String {
    let address = change.address.as_deref().unwrap_or("this");
    let words = address.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let words = words.filter(|word| !["", "module", "data", &change.type_name].contains(word));
    let name = Vec::from_iter(words).join("_");
    if is_identifier(&name) {
        name
    } else {
        format!("this{name}")
    }
}

/// The blocks of one provider. The first has no alias.
struct ProviderBlocks {
    provider: Provider,
    name: String,
    written: Vec<ProviderSettings>,
    blocks: Vec<Block>,
}

impl ProviderBlocks {
    fn new(source: &str, material: &Material) -> Self {
        let known = material
            .providers
            .iter()
            .filter(|provider| provider.source == source);
        let known = known.max_by_key(|provider| provider.terraform_version.is_some());
        Self {
            provider: known.cloned().unwrap_or_else(|| Provider {
                source: source.to_owned(),
                ..Provider::default()
            }),
            name: source.rsplit('/').next().unwrap_or_default().to_owned(),
            written: (material.settings)(source),
            blocks: Vec::new(),
        }
    }

    /// Adds the block that the resource needs, and returns the reference to it unless that is implied.
    fn add(
        &mut self,
        subject: &Subject,
        excerpt: &RecordingExcerpt,
        material: &Material,
    ) -> Option<String> {
        let instances = Vec::from_iter(
            subject
                .calls
                .iter()
                .map(|own| own.call().map(|call| &call.instance)),
        );
        let exchanges = excerpt
            .exchanges
            .iter()
            .filter_map(|id| material.traffic.exchange(*id));
        let requests = Requests::new(exchanges.filter(|own| {
            instances.contains(&own.request.instance.as_ref()) || instances == [None]
        }));
        let configuring = (excerpt.calls.iter())
            .find(|call| call.mode == Mode::Provider && call.provider == self.provider.source);
        let offered = configuring.and_then(|call| call.configured.value.as_object());
        let offered = Vec::from_iter(offered.into_iter().flatten().map(|(name, _)| &**name));
        let settings = requests
            .likeliest(&self.written)
            .cloned()
            .unwrap_or_default();
        let block = settings.to_block(&requests, &offered);
        let at = self
            .blocks
            .iter()
            .position(|known| *known == block)
            .unwrap_or_else(|| {
                self.blocks.push(block);
                self.blocks.len() - 1
            });
        match at {
            0 if subject.first.type_name.split('_').next() == Some(&self.name) => None,
            0 => Some(self.name.clone()),
            _ => Some(format!("{}.{}", self.name, alias(at))),
        }
    }

    fn requirement(&self) -> String {
        let version = self
            .provider
            .version
            .as_ref()
            .map(|version| format!(", version = {}", quoted(version)));
        format!(
            "{{ source = {}{} }}",
            quoted(&self.provider.source),
            version.unwrap_or_default()
        )
    }

    fn write(&self) -> impl Iterator<Item = String> {
        self.blocks.iter().enumerate().map(|(at, block)| {
            let mut block = block.clone();
            block
                .arguments
                .splice(..0, (at > 0).then(|| ("alias".into(), quoted(&alias(at)))));
            block.write(&format!("provider \"{}\"", self.name))
        })
    }
}

fn alias(index: usize) -> String {
    format!("other{index}")
}
