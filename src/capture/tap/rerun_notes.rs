//! Adds to a call that has ended what it takes to bring it about again.

use std::collections::HashMap;

use serde_json::Value;

use crate::capture::interception::KnownProvider;
use crate::capture::process::marks::TerraformCommand;
use crate::model::resource::{
    Mode, Phase, Preconditions, ProviderSetup, ResourceChange, Shared, Values,
};
use crate::terraform::marks::{MarkedBlock, Traced};
use crate::terraform::protocol::ProviderSchemas;
use crate::wire::body::pointer;
use crate::wire::walk;

pub struct RerunNotes {
    command: Vec<String>,
    variables: Vec<(String, String)>,
    /// The state's resources by their address, and again by their type and id for one that has moved.
    stored: HashMap<String, Shared<ResourceChange>>,
}

impl RerunNotes {
    pub fn new(command: &TerraformCommand) -> Self {
        let variables = command
            .environment
            .iter()
            .filter(|(_, value)| !value.is_empty());
        let variables = variables
            .filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())));
        Self {
            command: command.arguments().deciding_words(),
            variables: variables.collect(),
            stored: HashMap::new(),
        }
    }

    pub fn add_stored(&mut self, resources: &[ResourceChange]) {
        for resource in resources.iter().filter(|own| own.mode == Mode::Managed) {
            let shared = Shared::from(resource.clone());
            let keys = resource
                .address
                .clone()
                .into_iter()
                .chain(type_and_id(resource));
            self.stored.extend(keys.map(|key| (key, shared.clone())));
        }
    }

    /// `block` is the call's own in the configuration, if that is known.
    pub fn add_to(
        &self,
        call: &mut ResourceChange,
        block: Option<&MarkedBlock>,
        schemas: &ProviderSchemas,
    ) {
        match call.mode {
            Mode::Provider => call.setup = Some(self.setup(call, schemas).into()),
            Mode::Managed => {
                let mut found = *call.preconditions.take().unwrap_or_default();
                self.add_from_state(&mut found, call, schemas);
                if let Some(block) = block {
                    add_from_block(&mut found, call, block, schemas);
                }
                call.preconditions = found.if_any();
            }
            Mode::Data | Mode::Other => {}
        }
    }

    fn setup(&self, call: &ResourceChange, schemas: &ProviderSchemas) -> ProviderSetup {
        let known = KnownProvider::of(&call.provider);
        let variables = self.variables.iter();
        let variables = variables.filter(|(name, _)| known.owns_variable(&call.provider, name));
        let mut settings = Values::clone(&call.configured);
        drop_nulls(&mut settings.value);
        let resource_type = call.has_failed().then(|| schemas.any_resource_type());
        let version = |name| schemas.version_of(Mode::Managed, name).unwrap_or(0);
        ProviderSetup {
            settings,
            schema: call.schema.to_vec(),
            variables: variables.cloned().collect(),
            command: self.command.clone(),
            resource_type: resource_type
                .flatten()
                .map(|name| (name.to_owned(), version(name))),
        }
    }

    fn add_from_state(
        &self,
        found: &mut Preconditions,
        call: &ResourceChange,
        schemas: &ProviderSchemas,
    ) {
        let is_upgrade = call.phase == Phase::Other;
        if call.phase == Phase::Import || call.prior.is_absent() && !is_upgrade {
            return;
        }
        let mut keys = call.address.clone().into_iter().chain(type_and_id(call));
        let Some(stored) = keys.find_map(|key| self.stored.get(&key)) else {
            return;
        };
        if let Some(known) = &stored.preconditions {
            found.tainted = known.tainted;
            (found.identity, found.identity_version) =
                (known.identity.clone(), known.identity_version);
        }
        if !is_upgrade && stored.schema_version == call.schema_version {
            return;
        }
        found.stored = with_schemas_marks(Values::clone(&stored.new), call, schemas);
        found.stored_version = Some(stored.schema_version.unwrap_or(0));
        // An earlier version may have had a secret in an attribute that this one does not know.
        let described = schemas.describe(&call.type_name, &found.stored);
        for (name, value) in found.stored.value.as_object().into_iter().flatten() {
            let mut has_text = false;
            walk::each_leaf(value, &mut |_, leaf| has_text |= leaf.is_string());
            if has_text && !described.iter().any(|own| own.path == *name) {
                found.stored.sensitive.insert(pointer::child("", name));
            }
        }
    }
}

fn add_from_block(
    found: &mut Preconditions,
    call: &ResourceChange,
    block: &MarkedBlock,
    schemas: &ProviderSchemas,
) {
    found.ignore_changes.clone_from(&block.ignore_changes);
    if !found.stored.is_absent() {
        found.stored = marked(
            std::mem::take(&mut found.stored),
            &block.attributes,
            call,
            schemas,
        );
    }
    let may_be_last = call.has_failed()
        || call.phase == Phase::Import
        || call.phase == Phase::Read && call.new.is_absent();
    if may_be_last && call.configured.is_absent() {
        let mut value = block.attributes.to_json();
        drop_nulls(&mut value);
        let literals = Values {
            value,
            ..Values::default()
        };
        found.written = with_schemas_marks(literals, call, schemas);
        found.schema = schemas.describe(&call.type_name, &found.written);
    }
}

fn with_schemas_marks(values: Values, call: &ResourceChange, schemas: &ProviderSchemas) -> Values {
    let marks = schemas.marks(call.mode, &call.type_name);
    marked(values, &marks.unwrap_or(Traced::Secret), call, schemas)
}

fn marked(
    values: Values,
    marks: &Traced,
    call: &ResourceChange,
    schemas: &ProviderSchemas,
) -> Values {
    let mut step = Shared::from(values);
    schemas.mark(call.mode, &call.type_name, marks, &mut step);
    Values::clone(&step)
}

fn type_and_id(resource: &ResourceChange) -> Option<String> {
    Some(format!("{} {}", resource.type_name, resource.id()?))
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
