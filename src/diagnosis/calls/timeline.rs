//! Terraform's calls to providers, strung together by the resource that they are about.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::digest::Digest;
use crate::diagnosis::invalid_plan;
use crate::model::resource::{
    Action, Diagnostic, Mode, Phase, ResourceChange, Values, has_several_units, in_unit,
    without_keys,
};
use crate::wire::value::placeholder;
use crate::wire::value::tree::{Scalar, scalars};
use crate::wire::value::{Fingerprint, fingerprint};
use crate::wire::{tree_diff, walk};

/// Terraform's words for a create that ends with neither a state nor an error.
const NO_RESULT: &str = "Provider produced inconsistent result after apply: the resource was present, but is now absent";

const NOT_IMPORTED: &str = "Cannot import non-existent remote object";
const STILL_UNKNOWN: &str =
    "Provider returned invalid result object after apply: a value is still unknown";

pub struct Timeline<'a> {
    /// One for each change, in the same order.
    pub calls: Vec<ResourceCall<'a>>,
}

/// One call about a resource. Its links are indexes of other calls about the same one.
pub struct ResourceCall<'a> {
    pub index: usize,
    /// The same number for every call about one resource.
    pub resource: usize,
    /// The address, or else the type and id.
    pub address: String,
    /// Only in a run with several.
    pub unit: Option<&'a str>,
    /// Otherwise it was still in flight where the recording ends.
    pub is_finished: bool,
    pub change: &'a ResourceChange,
    pub role: Role,
    /// The refresh that it builds on.
    pub refresh: Option<usize>,
    /// Of an apply: the plan of a later command, which confirms or clears what the apply suspects.
    pub next_plan: Option<usize>,
    /// Of a review: an apply came after it.
    pub is_followed_by_apply: bool,
    /// The call that imports the resource, up to the first plan after it.
    pub import: Option<usize>,
    /// Of a plan: the attribute over which Terraform refuses it.
    pub misplanned: Option<&'a str>,
    configuration: OnceCell<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Terraform asks for a change. The state afterwards should be what was planned.
    Apply,
    /// A refresh, with the plan after it if that is known. The state should be what is configured.
    Review,
    /// Only its failures count: a validation, a refresh that a plan stands for, a repeated plan.
    Other,
}

impl<'a> Timeline<'a> {
    /// `owned` has the exchanges of each change. The first so many changes are `finished`.
    pub fn new(changes: &'a [ResourceChange], finished: usize, owned: &[Vec<&Digest>]) -> Self {
        let has_units = has_several_units(changes);
        // A plan file goes with the traffic of its apply, or with that of the plan itself.
        let was_applied = changes.iter().zip(owned).any(|(change, owned)| {
            let has_state = change.phase == Phase::Apply
                && (!change.new.is_absent() || change.missing_from_state);
            has_state || owned.iter().any(|digest| !digest.is_read())
        });
        let mut resources = Resources::default();
        let mut calls: Vec<ResourceCall> = Vec::with_capacity(changes.len());
        for (index, change) in changes.iter().enumerate() {
            let resource = resources.find(change, &calls);
            let mut call = ResourceCall {
                index,
                resource,
                address: String::new(),
                unit: change.unit.as_deref().filter(|_| has_units),
                is_finished: index < finished,
                change,
                role: role(change, was_applied),
                refresh: None,
                next_plan: None,
                is_followed_by_apply: false,
                import: (change.phase == Phase::Import).then_some(index),
                misplanned: invalid_plan::attribute(change),
                configuration: OnceCell::new(),
            };
            resources.all[resource].link(&mut call, &mut calls);
            calls.push(call);
        }
        for call in &mut calls {
            let address = resources.all[call.resource].address;
            call.address = address.map_or_else(|| call.change.label(), str::to_owned);
        }
        Self { calls }
    }
}

fn role(change: &ResourceChange, was_applied: bool) -> Role {
    let is_from_files = !change.source.is_tap();
    match (change.mode, change.phase, change.action) {
        (Mode::Provider | Mode::Other, ..) => Role::Other,
        (_, Phase::Read, _) | (_, Phase::Apply, Action::NoOp | Action::Read) => Role::Review,
        (_, Phase::Plan, _) if !change.prior.is_absent() => Role::Review,
        (_, Phase::Apply, Action::Update | Action::Replace) if is_from_files && !was_applied => {
            Role::Review
        }
        (_, Phase::Apply, _) => Role::Apply,
        _ => Role::Other,
    }
}

impl ResourceCall<'_> {
    /// The address, with the unit if the run has several.
    pub fn label(&self) -> String {
        in_unit(self.unit, &self.address)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.change
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.error)
    }

    /// Whether it has one of the diagnostics that tfwire adds.
    pub fn has(&self, summary: &str) -> bool {
        self.change
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.summary == summary)
    }

    pub fn has_crashed(&self) -> bool {
        self.has(Diagnostic::CRASHED)
    }

    pub fn has_died(&self) -> bool {
        self.has_crashed()
            || (self.has(Diagnostic::UNANSWERED) && !self.errors().any(Diagnostic::is_grpc_error))
    }

    pub fn is_import(&self) -> bool {
        self.import.is_some()
    }

    pub fn is_upgrade(&self) -> bool {
        self.change.phase == Phase::Other && self.change.source.is_tap()
    }

    /// Stands for all that is configured, in any recording.
    pub fn configuration(&self) -> u64 {
        *self.configuration.get_or_init(|| {
            let mut configured = self.change.configured.value.clone();
            walk::edit_leaves(&mut configured, &mut |_, leaf| {
                if let Some(text) = leaf.as_str() {
                    *leaf = placeholder::without_numbers(text).into();
                }
            });
            tree_diff::fingerprint(&configured)
        })
    }

    /// Such as `the create`.
    pub fn step(&self) -> String {
        let step = match self.change.phase {
            Phase::Schema => "the loading of its schema",
            Phase::Validate => "validation",
            Phase::Configure => "the provider's set-up",
            Phase::Plan => "the plan",
            Phase::Move => "the move of the state",
            Phase::Identity => "the upgrade of the identity",
            Phase::Generate => "the generation of the configuration",
            Phase::Renew => "the renewal",
            Phase::Close => "the closing",
            Phase::List => "the query",
            Phase::Function => "the function",
            Phase::Invoke => "the action",
            _ if self.is_upgrade() => "the upgrade of the state",
            Phase::Other if self.change.address.is_none() => "the command",
            Phase::Other => "the resource",
            _ if self.is_import() => "the import",
            Phase::Read
                if self.change.mode == Mode::Managed && !self.change.type_name.is_empty() =>
            {
                "the refresh"
            }
            _ => return format!("the {}", self.change.action.name()),
        };
        step.to_owned()
    }

    /// The provider's process.
    pub fn instance(&self) -> Option<&str> {
        Some(&self.change.call()?.instance)
    }

    /// The same for every instance of one `resource` block.
    pub fn block(&self) -> Fingerprint {
        let block = without_keys(self.address.split(" (id ").next().unwrap_or_default());
        fingerprint((self.unit, block))
    }

    /// The error that Terraform shows for it: the provider's, or Terraform's own about the result.
    pub fn error(&self) -> Option<String> {
        if self.has_crashed() {
            return Some("Plugin did not respond".to_owned());
        }
        let said = self.errors().next().map(Diagnostic::on_one_line);
        let invalid_plan = self.misplanned.map(|name| {
            format!("Provider produced invalid plan: `{name}` is not planned as it is configured")
        });
        said.or(invalid_plan)
            .or_else(|| self.refusal_of_result().map(str::to_owned))
    }

    fn refusal_of_result(&self) -> Option<&'static str> {
        let (change, has_no_state) = (self.change, self.change.new.is_absent());
        let is_answered = change.source.is_tap() && self.is_finished;
        if is_answered && self.is_applied() && !change.planned.is_absent() && has_no_state {
            Some(NO_RESULT)
        } else if is_answered && self.is_applied() && !change.new.unknown.is_empty() {
            Some(STILL_UNKNOWN)
        } else if is_answered && self.is_import() && self.dropped_resource() {
            Some(NOT_IMPORTED)
        } else {
            (self.has(Diagnostic::INTERRUPTED) && has_no_state && change.action != Action::Delete)
                .then_some(Diagnostic::INTERRUPTED)
        }
    }

    /// Terraform asks for a change in place.
    pub fn updates(&self) -> bool {
        self.role == Role::Apply && self.change.action == Action::Update
    }

    /// Terraform asks for the state of a resource that it already has.
    pub fn refreshes(&self) -> bool {
        self.change.phase == Phase::Read && self.change.mode == Mode::Managed && !self.is_import()
    }

    /// Terraform asked the provider to create or change the resource.
    pub fn is_applied(&self) -> bool {
        self.role == Role::Apply && self.change.action != Action::Delete
    }

    pub fn creates(&self) -> bool {
        self.role == Role::Apply && matches!(self.change.action, Action::Create | Action::Replace)
    }

    /// It was to create the resource, and the state is known not to have it.
    pub fn left_no_state(&self) -> bool {
        let change = self.change;
        let is_tapped = change.source.is_tap() && !change.planned.is_absent();
        self.creates()
            && change.new.is_absent()
            && (is_tapped || change.missing_from_state || self.errors().next().is_some())
    }

    /// A plan for a resource that exists, and that would not leave it as it is.
    pub fn plans_a_change(&self) -> bool {
        let change = self.change;
        let differs =
            !change.planned.unknown.is_empty() || change.planned.value != change.prior.value;
        self.role == Role::Review
            && change.mode == Mode::Managed
            && !change.planned.is_absent()
            && !change.prior.is_absent()
            && differs
    }

    /// The refresh took a resource out of the state.
    pub fn dropped_resource(&self) -> bool {
        let change = self.change;
        change.phase == Phase::Read
            && change.mode == Mode::Managed
            && !change.prior.is_absent()
            && change.new.is_absent()
            && self.errors().next().is_none()
    }
}

/// Finds the resource of each call: by its address, or else by the state that an earlier call had.
#[derive(Default)]
struct Resources<'a> {
    all: Vec<Resource<'a>>,
    known: HashMap<(Option<&'a str>, Key<'a>), usize>,
}

/// What a resource is known by within its unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Address(&'a str),
    /// A recording may not say the unit, and then only the id tells two of one address apart.
    AddressAndId(&'a str, &'a str),
    TypeAndId(&'a str, &'a str),
    State(Fingerprint),
}

#[derive(Default)]
struct Resource<'a> {
    address: Option<&'a str>,
    id: Option<&'a str>,
    last: Option<usize>,
    refresh: Option<usize>,
    /// The review and the apply that nothing has answered yet.
    review: Option<usize>,
    apply: Option<usize>,
}

impl<'a> Resources<'a> {
    /// Adds the resource if it is new.
    fn find(&mut self, change: &'a ResourceChange, calls: &[ResourceCall]) -> usize {
        let found = self
            .by_address(change)
            .or_else(|| self.by_state(change, calls));
        let resource = found.unwrap_or(self.all.len());
        if found.is_none() {
            self.all.push(Resource::default());
        }
        let (address, id) = (change.address.as_deref(), managed_id(change));
        let own = &mut self.all[resource];
        (own.address, own.id) = (address.or(own.address), id.or(own.id));
        // A plan leaves the state as it found it.
        let state = if change.phase == Phase::Plan {
            &change.prior
        } else {
            &change.new
        };
        let keys = [
            address.map(Key::Address),
            address
                .zip(id)
                .map(|(address, id)| Key::AddressAndId(address, id)),
            id.map(|id| Key::TypeAndId(&change.type_name, id)),
            state_fingerprint(change, state).map(Key::State),
        ];
        for key in keys.into_iter().flatten() {
            self.known.insert((change.unit.as_deref(), key), resource);
        }
        resource
    }

    fn get(&self, change: &'a ResourceChange, key: Key<'a>) -> Option<usize> {
        self.known.get(&(change.unit.as_deref(), key)).copied()
    }

    fn by_address(&self, change: &'a ResourceChange) -> Option<usize> {
        let address = change.address.as_deref()?;
        let latest = self.get(change, Key::Address(address));
        let id = change.prior.value["id"].as_str();
        match id.filter(|_| {
            change.source.is_tap() && change.unit.is_none() && change.phase != Phase::Import
        }) {
            Some(id) => self
                .get(change, Key::AddressAndId(address, id))
                .or(latest.filter(|&known| self.all[known].id.is_none())),
            None => latest,
        }
    }

    fn by_state(&self, change: &'a ResourceChange, calls: &[ResourceCall]) -> Option<usize> {
        let by_id = || {
            let known = self.get(
                change,
                Key::TypeAndId(&change.type_name, managed_id(change)?),
            )?;
            let last = self.all[known].last.map(|last| calls[last].change.phase);
            // Two resources can have one id, so a refresh is not taken for the second of one resource.
            (change.phase != Phase::Read || matches!(last, Some(Phase::Apply | Phase::Import)))
                .then_some(known)
        };
        let state = state_fingerprint(change, &change.prior);
        let known = state
            .and_then(|state| self.get(change, Key::State(state)))
            .or_else(by_id)?;
        (change.address.is_none() || self.all[known].address.is_none()).then_some(known)
    }
}

fn managed_id(change: &ResourceChange) -> Option<&str> {
    change.id().filter(|_| change.mode == Mode::Managed)
}

/// Terraform may turn a null into an empty list between two calls, so blanks do not count.
fn state_fingerprint(change: &ResourceChange, state: &Values) -> Option<Fingerprint> {
    if state.is_absent() || change.mode != Mode::Managed {
        return None;
    }
    let values = Fingerprint::of_set(
        scalars(Some(&state.value))
            .iter()
            .map(Scalar::named_fingerprint),
    );
    Some(fingerprint((&change.type_name, values)))
}

impl Resource<'_> {
    fn link(&mut self, call: &mut ResourceCall, earlier: &mut [ResourceCall]) {
        let last = self.last.replace(call.index).map(|last| &earlier[last]);
        let importing =
            last.filter(|last| last.change.phase != Phase::Plan && last.role != Role::Apply);
        call.import = call.import.or(importing.and_then(|last| last.import));
        let repeats_plan = last.is_some_and(|last| last.change.phase == Phase::Plan);
        match (call.role, call.change.phase) {
            (Role::Review, Phase::Read) => {
                self.refresh = Some(call.index);
                self.review = Some(call.index);
            }
            // An apply plans each change once more.
            (Role::Review, _) if repeats_plan => call.role = Role::Other,
            (Role::Review, _) => {
                call.refresh = self.refresh;
                if let Some(refresh) = self.refresh {
                    earlier[refresh].role = Role::Other;
                }
                if let Some(apply) = self.apply.take() {
                    earlier[apply].next_plan = Some(call.index);
                }
                self.review = Some(call.index);
            }
            (Role::Apply, _) => {
                call.refresh = self.refresh.take();
                if let Some(review) = self.review.take() {
                    earlier[review].is_followed_by_apply = true;
                }
                self.apply = Some(call.index);
            }
            (Role::Other, _) => {}
        }
    }
}
