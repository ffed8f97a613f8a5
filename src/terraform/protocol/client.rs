//! Terraform's side of the protocol: writes the requests, and reads each call as the tap would.

use std::collections::BTreeMap;

use serde_json::Value;

use super::message::{ProtoMessage, field};
use super::methods::{Method, PluginCall};
use super::types::BlockType;
use super::{ProviderSchemas, Version, values};
use crate::model::resource::{Mode, Phase, ResourceChange};

/// What providers are told that they talk to.
const TERRAFORM_VERSION: &str = "1.15.0";

pub struct PluginClient {
    version: Version,
    schemas: ProviderSchemas,
    /// By whether it is a data source, and by name.
    encoded: BTreeMap<(bool, String), Vec<u8>>,
    pub provider_block: BlockType,
}

/// A resource or data source type.
pub struct ResourceType {
    pub name: String,
    pub mode: Mode,
    pub block: BlockType,
    pub version: u64,
}

/// A state or a plan, with what Terraform keeps beside it and hands back unread.
#[derive(Clone, Debug, Default)]
pub struct HeldState {
    pub value: Value,
    dynamic: Vec<u8>,
    private: Vec<u8>,
    identity: Option<Vec<u8>>,
}

pub struct PluginRequest {
    /// In protocols 5 and 6.
    names: [&'static str; 2],
    pub message: Vec<u8>,
    /// The response's fields with the state, the private state and the identity.
    kept: [u32; 3],
}

impl PluginClient {
    /// `response` answers `PluginRequest::schema`.
    pub fn new(response: &[u8], version: Version) -> Self {
        let response = ProtoMessage(response);
        let entries = [(false, 2), (true, 3)]
            .into_iter()
            .flat_map(|(is_data, number)| {
                let entries = response.all(number);
                entries.map(move |entry| ((is_data, entry.text(1)), entry.child(2).0.to_vec()))
            });
        Self {
            version,
            schemas: ProviderSchemas::new(response, version),
            encoded: entries.collect(),
            provider_block: BlockType::of_block(response.child(1).child(2), version, 0),
        }
    }

    /// The resources by name, and then the data sources.
    pub fn type_names(&self) -> impl Iterator<Item = (Mode, &str)> {
        let mode = |is_data| if is_data { Mode::Data } else { Mode::Managed };
        self.encoded
            .keys()
            .map(move |(is_data, name)| (mode(*is_data), &**name))
    }

    pub fn resource_type(&self, mode: Mode, name: &str) -> Option<ResourceType> {
        let schema = ProtoMessage(self.encoded.get(&(mode == Mode::Data, name.to_owned()))?);
        Some(ResourceType {
            name: name.to_owned(),
            mode,
            block: BlockType::of_block(schema.child(2), self.version, 0),
            version: schema.number(1),
        })
    }

    /// The call as a recording would have it, and the state or the plan that it gave.
    pub fn read(
        &self,
        request: &PluginRequest,
        response: Option<&[u8]>,
    ) -> (ResourceChange, HeldState) {
        let (method, schemas) = (Method::named(request.names[1]), Some(&self.schemas));
        let mut call = PluginCall::new(
            method.unwrap_or_default(),
            ProtoMessage(&request.message),
            schemas,
        );
        let Some(response) = response.map(ProtoMessage) else {
            return (call.end(schemas), HeldState::default());
        };
        call.answer(response, schemas);
        let change = call.end(schemas);
        // An import answers with a list of resources.
        let response = if change.phase == Phase::Import {
            response.child(1)
        } else {
            response
        };
        let [state, private, identity] = request.kept;
        let result = if change.new.is_absent() {
            &change.planned
        } else {
            &change.new
        };
        let is_null = response.find(state).is_none_or(values::is_null);
        let state = HeldState {
            value: if is_null {
                Value::Null
            } else {
                result.value.clone()
            },
            dynamic: response.child(state).0.to_vec(),
            private: response.child(private).0.to_vec(),
            identity: response.find(identity).map(|own| own.0.to_vec()),
        };
        (change, state)
    }
}

impl HeldState {
    /// Null for a resource that does not exist.
    pub fn of(kind: &ResourceType, value: &Value) -> Self {
        Self {
            value: value.clone(),
            dynamic: dynamic(&kind.block, value),
            ..Self::default()
        }
    }

    fn identity(&self, number: u32) -> Vec<u8> {
        self.identity
            .as_ref()
            .map(|own| field(number, own))
            .unwrap_or_default()
    }
}

impl PluginRequest {
    fn new(names: [&'static str; 2], fields: &[Vec<u8>]) -> Self {
        Self {
            names,
            message: fields.concat(),
            kept: [1, 0, 0],
        }
    }

    pub fn path(&self, version: Version) -> String {
        let name = self.names[usize::from(version == Version::Six)];
        format!("/tfplugin{}.Provider/{name}", version as u8)
    }

    pub fn schema() -> Self {
        Self::new(["GetSchema", "GetProviderSchema"], &[])
    }

    pub fn configure(block: &BlockType, settings: &Value) -> Self {
        let fields = [
            field(1, TERRAFORM_VERSION),
            field(2, dynamic(block, settings)),
        ];
        Self::new(["Configure", "ConfigureProvider"], &fields)
    }

    pub fn validate(kind: &ResourceType, configured: &Value) -> Self {
        /// Field 2 of the client's capabilities, set to true.
        const TAKES_WRITE_ONLY: [u8; 2] = [0x10, 1];
        let [name, configured] = [
            field(1, &kind.name),
            field(2, dynamic(&kind.block, configured)),
        ];
        match kind.mode {
            Mode::Data => Self::new(
                ["ValidateDataSourceConfig", "ValidateDataResourceConfig"],
                &[name, configured],
            ),
            _ => Self::new(
                ["ValidateResourceTypeConfig", "ValidateResourceConfig"],
                &[name, configured, field(3, TAKES_WRITE_ONLY)],
            ),
        }
    }

    pub fn plan(kind: &ResourceType, prior: &HeldState, configured: &Value) -> Self {
        let proposed = kind.block.propose(&prior.value, configured);
        let fields = [
            field(1, &kind.name),
            field(2, &prior.dynamic),
            field(3, dynamic(&kind.block, &proposed)),
            field(4, dynamic(&kind.block, configured)),
            field(5, &prior.private),
            prior.identity(8),
        ];
        Self {
            kept: [1, 3, 7],
            ..Self::new(["PlanResourceChange"; 2], &fields)
        }
    }

    pub fn apply(
        kind: &ResourceType,
        prior: &HeldState,
        planned: &HeldState,
        configured: &Value,
    ) -> Self {
        let fields = [
            field(1, &kind.name),
            field(2, &prior.dynamic),
            field(3, &planned.dynamic),
            field(4, dynamic(&kind.block, configured)),
            field(5, &planned.private),
            planned.identity(7),
        ];
        Self {
            kept: [1, 2, 5],
            ..Self::new(["ApplyResourceChange"; 2], &fields)
        }
    }

    pub fn read(kind: &ResourceType, state: &HeldState) -> Self {
        let fields = [
            field(1, &kind.name),
            field(2, &state.dynamic),
            field(3, &state.private),
            state.identity(6),
        ];
        Self {
            kept: [1, 3, 5],
            ..Self::new(["ReadResource"; 2], &fields)
        }
    }

    pub fn import(kind: &ResourceType, id: &str) -> Self {
        Self {
            kept: [2, 3, 4],
            ..Self::new(
                ["ImportResourceState"; 2],
                &[field(1, &kind.name), field(2, id)],
            )
        }
    }

    pub fn read_data(kind: &ResourceType, configured: &Value) -> Self {
        let fields = [
            field(1, &kind.name),
            field(2, dynamic(&kind.block, configured)),
        ];
        Self::new(["ReadDataSource"; 2], &fields)
    }

    /// For a state that was written under the schema with this version.
    pub fn upgrade(kind: &ResourceType, version: u64, state: &Value) -> Self {
        let mut number = Vec::new();
        prost::encoding::uint64::encode(2, &version, &mut number);
        let fields = [
            field(1, &kind.name),
            number,
            field(3, field(1, state.to_string())),
        ];
        Self::new(["UpgradeResourceState"; 2], &fields)
    }
}

fn dynamic(block: &BlockType, value: &Value) -> Vec<u8> {
    let mut packed = Vec::new();
    // Writing to memory cannot fail.
    let _ = rmpv::encode::write_value(&mut packed, &block.pack(value));
    field(values::MESSAGEPACK, packed)
}
