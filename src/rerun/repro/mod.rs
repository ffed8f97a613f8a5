//! Cuts a recording down to some resources, with a configuration and a state to replay it from.

pub mod block;
mod command;
mod excerpt;
pub mod provider;
pub mod provider_blocks;
mod subject;
#[cfg(test)]
mod tests;
mod trial;
pub mod variables;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Finding;
use crate::mask::ShownTexts;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Mode, Provider, ProviderSetup, ResourceChange, without_keys};
use crate::model::traffic::Traffic;
use crate::wire::value::contains_word;
use block::{Block, UNKNOWN, quoted};
pub use excerpt::RecordingExcerpt;
use provider::Requests;
use subject::{ReproducedResource, provider_in_state};
pub use trial::TrialResult;

/// What a reproduction is made from. All of it is masked.
pub struct Material<'a> {
    pub traffic: &'a dyn Traffic,
    pub report: &'a Report,
    pub changes: &'a [ResourceChange],
    pub providers: &'a [Provider],
    /// The user's blocks for the provider with this source address, for a recording that has none.
    pub settings: &'a dyn Fn(&str) -> Vec<ProviderSetup>,
}

/// A resource to reproduce, by its label.
pub struct ChosenResource {
    pub label: String,
    /// The one whose finding it takes part in, if it has none of its own.
    pub beside: Option<String>,
}

pub struct Reproduction {
    pub configuration: String,
    pub state: Value,
    /// Its calls have their new addresses.
    pub excerpt: RecordingExcerpt,
    /// The new address of each resource that has one, by its label.
    pub addresses: IndexMap<String, String>,
    pub providers: Vec<Provider>,
    /// Terraform's, after the program's name.
    pub arguments: Vec<String>,
}

impl ChosenResource {
    /// Those with these findings, and those that the findings cite or name.
    pub fn all_for(findings: &[&Finding], report: &Report) -> Vec<Self> {
        // One instance shows a bug as well as all of them.
        let mut chosen = IndexMap::new();
        for label in findings.iter().flat_map(|finding| finding.labels()) {
            let beside = None;
            chosen
                .entry(without_keys(&label))
                .or_insert(Self { label, beside });
        }
        for finding in findings {
            let cited = finding
                .exchanges
                .iter()
                .filter_map(|id| report.resource_of(*id));
            let texts = || finding.notes.iter().chain([&finding.message]);
            let named = (report.resources.iter()).filter(|own| {
                own.label.contains('.') && texts().any(|text| contains_word(text, &own.label))
            });
            // One that a finding names has a part in it, also if it is of the same block.
            let cited = cited.map(|own| (without_keys(&own.label), own));
            let others = cited.chain(named.map(|own| (own.label.clone(), own)));
            for (key, other) in others.filter(|(_, own)| !own.label.contains("provider[")) {
                if chosen.values().all(|own| own.label != other.label) {
                    let (label, beside) = (other.label.clone(), finding.labels().next());
                    chosen.entry(key).or_insert(Self { label, beside });
                }
            }
        }
        chosen.into_values().collect()
    }
}

impl Reproduction {
    /// `needed` are spare exchanges that a replay has asked for.
    pub fn new(
        chosen: &[ChosenResource],
        material: &Material,
        needed: &BTreeSet<ExchangeId>,
    ) -> anyhow::Result<Self> {
        let mut subjects: Vec<ReproducedResource> = Vec::new();
        for resource in chosen {
            let mut subject = ReproducedResource::new(&resource.label, material)?;
            while subjects
                .iter()
                .any(|other| other.address() == subject.address())
            {
                subject.name.push('_');
            }
            subjects.push(subject);
        }
        let calls = Vec::from_iter(subjects.iter().flat_map(|subject| &subject.calls).copied());
        let mut excerpt =
            RecordingExcerpt::new(&calls, material.changes, material.traffic, material.report);
        excerpt
            .shared
            .extend(excerpt.spare.extract_if(.., |id| needed.contains(id)));
        let arguments = command::words(&subjects);
        let addressed = subjects.iter().filter(|own| {
            own.first.mode != Mode::Provider
                && own
                    .calls
                    .iter()
                    .any(|call| call.address.is_some() || call.id().is_some())
        });
        let addresses =
            IndexMap::from_iter(addressed.map(|own| (own.label.clone(), own.address())));
        for call in &mut excerpt.calls {
            if call.mode != Mode::Provider {
                call.address = addresses.get(&material.report.label(call)).cloned();
            }
            // A reproduction is one folder, and is replayed from within.
            call.unit = call.unit.as_ref().map(|_| ".".into());
        }
        excerpt
            .calls
            .sort_by_key(|change| change.call().map(|call| call.ended));
        let shown = withhold_unshown_settings(&mut excerpt, &arguments, material);

        let mut providers = IndexMap::<_, ProviderBlocks>::new();
        let (mut blocks, mut states) = (Vec::new(), Vec::new());
        for subject in &subjects {
            let source = &subject.first.provider;
            let own = providers
                .entry(source)
                .or_insert_with(|| ProviderBlocks::new(source, material));
            let alias = own.add(provider_block(subject, &excerpt, &shown, material));
            let reference = own.reference(alias.as_deref(), subject.type_name());
            let reference = reference.map(|own| ("provider".to_owned(), own));
            let meta_arguments = reference
                .into_iter()
                .chain(depends_on(subject, &subjects, chosen));
            blocks.extend(subject.block(meta_arguments.collect()));
            blocks.extend(subject.import_block().filter(|_| arguments[0] != "import"));
            states.extend(subject.state(&provider_in_state(source, alias.as_deref())));
        }
        if blocks.iter().any(|block| block.contains(UNKNOWN)) {
            blocks.push(
                "resource \"terraform_data\" \"unknown\" {\n  input = timestamp()\n}\n".into(),
            );
        }
        let mut requirements = Block::default();
        requirements.arguments.extend(
            providers
                .values()
                .map(|own| (own.name.clone(), own.requirement())),
        );
        let mut terraform = Block::default();
        terraform
            .blocks
            .push(("required_providers".into(), requirements));
        let head = providers.values().flat_map(ProviderBlocks::write);
        let all = [terraform.write("terraform")]
            .into_iter()
            .chain(head)
            .chain(blocks);
        Ok(Self {
            configuration: Vec::from_iter(all).join("\n"),
            state: json!({"version": 4, "serial": 1, "lineage": "tfwire-reproduction", "outputs": {}, "resources": states}),
            excerpt,
            addresses,
            providers: providers.into_values().map(|own| own.provider).collect(),
            arguments,
        })
    }
}

/// What only a neighbour's traffic showed is private again. Returns what is shown, also of the user's own blocks.
fn withhold_unshown_settings(
    excerpt: &mut RecordingExcerpt,
    arguments: &[String],
    material: &Material,
) -> ShownTexts {
    let written = excerpt
        .calls
        .iter()
        .map(|call| &call.provider)
        .collect::<BTreeSet<_>>();
    let written = Vec::from_iter(
        written
            .into_iter()
            .flat_map(|source| (material.settings)(source)),
    );
    let shown = excerpt.withhold_unshown_settings(&written, material.traffic);
    for setup in excerpt.calls.iter_mut().flat_map(|call| &mut call.setup) {
        setup.command = Vec::from_iter(
            arguments
                .iter()
                .take(1)
                .chain(arguments.iter().filter(|own| own.starts_with("-re")))
                .cloned(),
        );
    }
    shown
}

/// Two resources of one finding keep their order. Any others stay apart, lest one's failure hide the other's.
fn depends_on(
    subject: &ReproducedResource,
    all: &[ReproducedResource],
    chosen: &[ChosenResource],
) -> Option<(String, String)> {
    let is_beside = |one: &ReproducedResource, other: &ReproducedResource| {
        let mut resources = chosen.iter();
        resources.any(|own| own.label == one.label && own.beside.as_ref() == Some(&other.label))
    };
    let started = subject.first.call()?.started;
    let earlier = all.iter().filter(|other| {
        (is_beside(subject, other) || is_beside(other, subject))
            && other.first.call().is_some_and(|call| call.ended < started)
            && !other.calls.iter().any(|call| call.has_failed())
            && other.block(Vec::new()).is_some()
    });
    let earlier = Vec::from_iter(earlier.map(ReproducedResource::address));
    (!earlier.is_empty()).then(|| ("depends_on".into(), format!("[{}]", earlier.join(", "))))
}

fn provider_block(
    subject: &ReproducedResource,
    excerpt: &RecordingExcerpt,
    shown: &ShownTexts,
    material: &Material,
) -> Block {
    let configuring = subject.configuring(material);
    let instance = configuring.and_then(|own| Some(&own.call()?.instance));
    let exchanges = excerpt
        .exchanges()
        .filter_map(|id| material.traffic.exchange(id));
    let requests = Requests::new(
        exchanges.filter(|own| instance.is_none() || own.request.instance.as_ref() == instance),
    );
    let offered = configuring.and_then(|call| call.configured.value.as_object());
    let offered = Vec::from_iter(offered.into_iter().flatten().map(|(name, _)| &**name));
    let recorded = configuring.and_then(|call| call.setup.as_deref()).cloned();
    let candidates = recorded.map_or_else(
        || (material.settings)(&subject.first.provider),
        |own| vec![own],
    );
    provider::block(&provider::likeliest(shown, candidates), &requests, &offered)
}

/// The blocks of one provider. The first has no alias.
struct ProviderBlocks {
    provider: Provider,
    name: String,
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
            blocks: Vec::new(),
        }
    }

    /// Returns its alias.
    fn add(&mut self, block: Block) -> Option<String> {
        let known = self.blocks.iter().position(|known| *known == block);
        alias(known.unwrap_or_else(|| {
            self.blocks.push(block);
            self.blocks.len() - 1
        }))
    }

    /// A resource's `provider` argument, unless its type implies that.
    fn reference(&self, alias: Option<&str>, type_name: &str) -> Option<String> {
        match alias {
            Some(alias) => Some(format!("{}.{alias}", self.name)),
            None => (type_name.split('_').next() != Some(&self.name)).then(|| self.name.clone()),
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
            let alias = alias(at).map(|alias| ("alias".into(), quoted(&alias)));
            block.arguments.splice(..0, alias);
            block.write(&format!("provider \"{}\"", self.name))
        })
    }
}

fn alias(index: usize) -> Option<String> {
    (index > 0).then(|| format!("other{index}"))
}
