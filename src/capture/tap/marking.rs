//! Puts Terraform's sensitive marks on each call, which reaches a provider without them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::Value;

use super::link::{HubLink, HubMessage};
use super::rerun_notes::RerunNotes;
use crate::capture::process::marks::{TerraformCommand, sensitive_in};
use crate::model::resource::{Mode, Phase, ResourceChange};
use crate::model::sensitive::Sensitive;
use crate::terraform::marks::{MarkedBlock, MarkedBlocks, Traced};
use crate::terraform::protocol::ProviderSchemas;
use crate::terraform::sensitive;
use crate::terraform::workspace::{Arguments, Workspace};

pub struct Marking {
    workspace: Workspace,
    arguments: Arguments,
    /// The resources in the plan that is applied.
    planned: MarkedBlocks,
    /// The marks in the state, by type and id. `None` if it could not be read.
    stored: Option<HashMap<(String, String), Traced>>,
    schemas: Mutex<Vec<Arc<OnceLock<ProviderSchemas>>>>,
    /// With how many providers' schemas were known when they were worked out.
    configured: Mutex<Option<(usize, Arc<MarkedBlocks>)>>,
    /// `--keep-values`.
    is_trusting: bool,
    notes: RerunNotes,
}

impl Marking {
    /// Tells the hub the values that are known already.
    pub fn read(
        command: &TerraformCommand,
        workspace: Workspace,
        link: &HubLink,
        is_trusting: bool,
    ) -> Self {
        link.send(&HubMessage::Sensitive(
            command.declared(&workspace).sensitive,
        ));
        let mut known = Sensitive::default();
        let (mut planned, mut stored) = (Vec::new(), Some(HashMap::<_, Traced>::new()));
        let mut notes = RerunNotes::new(command);
        match command.marks_before(&workspace) {
            Ok(facts) => {
                notes.add_stored(match command.arguments().saved_plan() {
                    Some(_) => &facts.earlier,
                    None => &facts.changes,
                });
                let changes = facts.changes.iter().filter(|own| !own.planned.is_absent());
                planned.extend(changes.map(|change| MarkedBlock {
                    mode: change.mode,
                    type_name: change.type_name.clone(),
                    address: change.address.clone().unwrap_or_default(),
                    attributes: Traced::of_values(&change.planned),
                    has_unsure_literals: false,
                    ignore_changes: Vec::new(),
                }));
                known = sensitive_in(facts);
            }
            Err(why) if !is_trusting => {
                stored = None;
                link.say(format!(
                    "every stored value is masked, since the state's sensitive marks are not known: {why:#}. To keep the values, pass --keep-values"
                ));
            }
            Err(_) => {}
        }
        if let Some(stored) = &mut stored {
            for resource in known
                .resources
                .iter()
                .filter(|own| !own.new.sensitive.is_empty())
            {
                let marks = stored
                    .entry(identity(resource, &resource.new.value))
                    .or_default();
                *marks = marks.or(&Traced::of_values(&resource.new));
            }
        }
        link.send(&HubMessage::Sensitive(known));
        Self {
            arguments: command.arguments(),
            planned: planned.into_iter().collect(),
            schemas: Mutex::default(),
            configured: Mutex::default(),
            workspace,
            stored,
            is_trusting,
            notes,
        }
    }

    /// A reference may lead to any provider's attributes.
    pub fn add_provider(&self, schemas: Arc<OnceLock<ProviderSchemas>>) {
        self.schemas.lock().push(schemas);
    }

    /// Called at the call's start, and again at its end. Returns whether it may return a secret that
    /// is not known yet. `is_own` is false for a call from another Terraform, of which nothing is known.
    pub fn mark(&self, call: &mut ResourceChange, schemas: &ProviderSchemas, is_own: bool) -> bool {
        let (configured, unknown) = (self.configured(), Traced::secret_if(!self.is_trusting));
        let mut marks = Traced::Public;
        let given = [&call.configured, &call.prior, &call.new]
            .into_iter()
            .find(|step| !step.is_absent());
        let given = given.map_or(&Value::Null, |step| &step.value);
        if !is_own {
            marks = unknown.clone();
        } else if !call.configured.is_absent() || call.address.is_some() {
            let found = [&*configured, &self.planned].map(|blocks| blocks.find(call, given));
            let is_unknown = !call.configured.is_absent() && call.mode != Mode::Provider;
            let found = found
                .into_iter()
                .flatten()
                .reduce(|one, other| one.or(&other));
            marks = found.unwrap_or(if is_unknown {
                unknown.clone()
            } else {
                Traced::Public
            });
        }
        if !call.prior.is_absent() && call.phase != Phase::Import {
            let stored = self.stored.as_ref().map_or(Some(&unknown), |all| {
                all.get(&identity(call, &call.prior.value))
            });
            marks = stored.map_or(marks.clone(), |stored| marks.or(stored));
        }
        if marks.has_secret() {
            let (mode, type_name) = (call.mode, &call.type_name);
            for step in [
                &mut call.configured,
                &mut call.prior,
                &mut call.planned,
                &mut call.new,
            ] {
                schemas.mark(mode, type_name, &marks, step);
            }
        }
        let has_own_secrets = || {
            schemas
                .marks(call.mode, &call.type_name)
                .is_none_or(|own| own.has_secret())
        };
        let may_get_marks = call.configured.is_absent() && configured.has_secret_for(call);
        matches!(call.phase, Phase::Read | Phase::Import | Phase::Apply)
            && (marks.has_secret()
                || may_get_marks
                || call.mode == Mode::Other
                || has_own_secrets())
    }

    /// For a call of the host's own Terraform that has ended, and is marked.
    pub fn add_rerun_notes(&self, call: &mut ResourceChange, schemas: &ProviderSchemas) {
        let blocks = self.configured();
        self.notes.add_to(call, blocks.own(call), schemas);
    }

    fn configured(&self) -> Arc<MarkedBlocks> {
        let providers = self.schemas.lock().clone();
        let known = Vec::from_iter(providers.iter().filter_map(|own| own.get()));
        let mut configured = self.configured.lock();
        configured.take_if(|(count, _)| *count != known.len());
        let follow = || {
            let of_type = |mode, name: &str| known.iter().find_map(|own| own.marks(mode, name));
            (
                known.len(),
                sensitive::blocks(&self.workspace, &self.arguments, &of_type).into(),
            )
        };
        configured.get_or_insert_with(follow).1.clone()
    }
}

fn identity(resource: &ResourceChange, attributes: &Value) -> (String, String) {
    let id = attributes["id"].as_str().unwrap_or_default();
    (resource.type_name.clone(), id.to_owned())
}
