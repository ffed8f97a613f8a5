//! Resource addresses, which no plugin message has, from Terraform's own log.
//!
//! The log opens a step for an address just before the call, and closes it just after the answer.
//! A call has its address at once if a single open step fits it. If several do, its answer is let
//! through alone, and the next step to close is its own. The state in that answer then tells the
//! resource's later calls from the others in flight, so most resources wait at most once a walk.

mod line;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};

use crate::model::resource::{Action, RemovalManner};
use crate::model::resource::{Mode, Phase, ResourceChange, Values, without_keys};
use crate::wire::hash::hash;
use crate::wire::walk;
use line::{GraphWalk, LogLine, LogProgress, LoggedCall};

#[derive(Default)]
pub struct Addresses {
    pub terraform_version: Option<String>,
    /// How many walks of the graph have begun. A question to the user, which ends one, counts too.
    pub walks: usize,
    pub closed_instances: usize,
    walk: GraphWalk,
    /// The steps that no call has claimed.
    open: Vec<(LoggedCall, Instance)>,
    watch: Option<Watch>,
    /// The state that each resource's next call will bring, where that is known.
    states: HashMap<String, Digest>,
    /// Those whose failed call has its address already.
    failed: HashSet<String>,
    /// Replacements whose plan no call has claimed.
    replaced: Vec<(Option<Digest>, Instance)>,
    /// The log was silent about these once, so it is not waited for again.
    lost: HashSet<(Option<LoggedCall>, String)>,
    /// What the plan destroys, so far.
    removals: Vec<(String, RemovalManner)>,
    /// The types that have lost a resource, which a create of that type may be the new name of.
    orphan_types: HashSet<String>,
    /// By type, how many plans of creates were let through unwatched, and are not yet in the log.
    unwatched_creates: HashMap<String, usize>,
}

struct Instance {
    address: String,
    mode: Mode,
    type_name: String,
}

/// An answer that is let through alone.
struct Watch {
    step: Option<LoggedCall>,
    mode: Mode,
    type_name: String,
    /// The first line of each error's summary.
    errors: Vec<String>,
    /// What the answer leaves behind.
    state: Option<Digest>,
    /// The addresses that the log has given for it.
    named: HashSet<String>,
    /// It looked like the plan of a create, and was the second plan of a replacement.
    is_replacement: bool,
}

/// What the log has said since an answer was let through.
pub enum Watched {
    Nothing,
    Address(String),
    Several,
}

impl Addresses {
    pub fn read(&mut self, line: &str) {
        match LogLine::parse(line) {
            Some(LogLine::Version(version)) => self.terraform_version = Some(version),
            Some(LogLine::Walk(walk)) => {
                // A destroy starts with an ordinary plan, whose changes do not count.
                if walk == GraphWalk::PlanDestroy {
                    self.removals.clear();
                }
                (self.walk, self.walks) = (walk, self.walks + 1);
            }
            Some(LogLine::InstanceClosed) => self.closed_instances += 1,
            Some(LogLine::Question) => self.walks += 1,
            Some(LogLine::Resource(address, progress)) => {
                self.follow_changes(&address, &progress);
                self.follow(address, progress);
            }
            None => {}
        }
    }

    fn follow(&mut self, address: String, progress: LogProgress) {
        let is_applying = self.walk == GraphWalk::Apply;
        let is_own = |(_, instance): &(LoggedCall, Instance)| instance.address == address;
        if let Some(at) = self.open.iter().position(is_own) {
            let (step, instance) = self.open.remove(at);
            let state = self.states.remove(&address);
            let was_answered = match (step, &progress) {
                (
                    LoggedCall::Plan,
                    LogProgress::Opened(LoggedCall::Apply)
                    | LogProgress::PlannedCreate
                    | LogProgress::PlannedDestroy { .. }
                    | LogProgress::Finished,
                ) => is_applying,
                (LoggedCall::Plan, progress) => *progress == LogProgress::PlannedInPlace,
                (_, progress) => *progress == LogProgress::StateWritten,
            };
            if progress == LogProgress::PlannedReplacement {
                self.replaced.push((state, instance));
            } else if was_answered {
                self.offer(instance, |watch| watch.step == Some(step));
            }
        }
        let instance = || Instance::at(address.clone());
        match progress {
            LogProgress::Opened(LoggedCall::Upgrade) if self.walk != GraphWalk::Plan => {}
            LogProgress::Opened(step) => self.open.extend(instance().map(|own| (step, own))),
            LogProgress::HasNoState => drop(self.states.insert(address, Digest::default())),
            LogProgress::Imported if let Some(instance) = instance() => {
                self.offer(instance, |watch| watch.step == Some(LoggedCall::Import));
            }
            LogProgress::Failed(error)
                if !self.failed.contains(&address)
                    && let Some(instance) = instance() =>
            {
                // A failed apply writes the state too, and its error may come much later.
                self.offer(instance, |watch| {
                    watch.step != Some(LoggedCall::Apply)
                        && watch.errors.iter().any(|own| error.contains(own))
                });
            }
            _ => {}
        }
    }

    fn follow_changes(&mut self, address: &str, progress: &LogProgress) {
        let manner = match (progress, self.walk) {
            (LogProgress::Orphaned, _) => {
                return self
                    .orphan_types
                    .extend(Instance::at(address.to_owned()).map(|own| own.type_name));
            }
            (LogProgress::PlannedDestroy { .. }, GraphWalk::PlanDestroy) => {
                Some(RemovalManner::Requested)
            }
            (LogProgress::PlannedDestroy { is_deposed: true }, GraphWalk::Plan) => {
                Some(RemovalManner::Deposed)
            }
            (LogProgress::PlannedDestroy { .. }, GraphWalk::Plan) => Some(RemovalManner::Destroy),
            (LogProgress::PlannedReplacement, GraphWalk::Plan) => Some(RemovalManner::Replace),
            (LogProgress::PlannedCreate, GraphWalk::Plan) => None,
            _ => return,
        };
        let Some(instance) =
            Instance::at(address.to_owned()).filter(|own| own.mode == Mode::Managed)
        else {
            return;
        };
        self.removals
            .extend(manner.map(|manner| (address.to_owned(), manner)));
        if manner.is_none_or(|manner| manner == RemovalManner::Replace) {
            self.end_create(instance, manner.is_some());
        }
    }

    fn end_create(&mut self, instance: Instance, is_replacement: bool) {
        let is_awaited = |watch: &Watch| watch.step == Some(LoggedCall::Create);
        match (
            self.unwatched_creates.get_mut(&instance.type_name),
            &mut self.watch,
        ) {
            (Some(count @ 1..), _) => *count -= 1,
            (_, Some(watch)) if is_replacement => {
                watch.is_replacement |= is_awaited(watch) && watch.type_name == instance.type_name
            }
            _ => self.offer(instance, is_awaited),
        }
    }

    pub fn take_removals(&mut self, has_ended: bool) -> Vec<(String, RemovalManner)> {
        match has_ended || self.walk == GraphWalk::Apply {
            true => std::mem::take(&mut self.removals),
            false => Vec::new(),
        }
    }

    /// The state is noted at once, since the resource's next call may come before the watch ends.
    fn offer(&mut self, instance: Instance, is_awaited: impl Fn(&Watch) -> bool) {
        if let Some(watch) = &mut self.watch
            && (watch.mode, &watch.type_name) == (instance.mode, &instance.type_name)
            && is_awaited(watch)
        {
            (self.states).extend(watch.state.map(|state| (instance.address.clone(), state)));
            watch.named.insert(instance.address);
        }
    }

    /// `None` for a call whose end the log does not mark. A replacement is planned twice, the second
    /// time like a create, so outside an apply the plan of a create cannot claim an open step.
    fn step_of(&self, call: &ResourceChange) -> Option<LoggedCall> {
        let is_marked_plan = !call.configured.is_absent()
            && (self.walk == GraphWalk::Apply || !call.prior.is_absent());
        match (call.mode, call.phase) {
            (Mode::Managed, Phase::Other) if self.walk == GraphWalk::Plan => {
                Some(LoggedCall::Upgrade)
            }
            (Mode::Managed, Phase::Import) => Some(LoggedCall::Import),
            (Mode::Managed | Mode::Data, Phase::Read) => Some(LoggedCall::Read),
            (Mode::Managed, Phase::Plan) if is_marked_plan => Some(LoggedCall::Plan),
            (Mode::Managed, Phase::Plan)
                if self.walk == GraphWalk::Plan && !call.configured.is_absent() =>
            {
                Some(LoggedCall::Create)
            }
            (Mode::Managed, Phase::Apply) => Some(LoggedCall::Apply),
            _ => None,
        }
    }

    /// The address, if a single open step fits the call.
    pub fn claim(&mut self, call: &ResourceChange) -> Option<String> {
        let step = self.step_of(call)?;
        let steps = self.open.iter().enumerate();
        let steps = steps.filter(|(_, (own, instance))| *own == step && instance.fits(call));
        let mut fitting: Vec<_> = steps
            .map(|(at, (_, instance))| (at, self.states.get(&instance.address)))
            .collect();
        let brought = match step {
            LoggedCall::Apply if !call.planned.is_absent() => &call.planned,
            _ => &call.prior,
        };
        if fitting.len() > 1 && !brought.is_absent() {
            let brought = Digest::of(brought);
            if fitting.iter().any(|(_, state)| *state == Some(&brought)) {
                fitting.retain(|(_, state)| state.is_none_or(|state| *state == brought));
            }
        }
        let [(at, _)] = fitting[..] else {
            return None;
        };
        Some(self.open.remove(at).1.address)
    }

    /// Notes what an answered call with an address leaves behind.
    pub fn learn(&mut self, call: &ResourceChange) {
        let Some(address) = call.address.clone() else {
            return;
        };
        if call.has_failed() {
            self.failed.insert(address.clone());
        }
        match self.state_after(call) {
            Some(state) => self.states.insert(address, state),
            None => self.states.remove(&address),
        };
    }

    fn state_after(&self, call: &ResourceChange) -> Option<Digest> {
        match call.phase {
            _ if call.has_failed() => None,
            Phase::Apply => None,
            Phase::Plan if self.walk == GraphWalk::Apply => Some(Digest::of(&call.planned)),
            Phase::Plan => Some(Digest::of(&call.prior)),
            _ => Some(Digest::of(&call.new)),
        }
    }

    /// Whether the log will name the call once its answer is let through. If so, `watched` follows.
    pub fn watch(&mut self, call: &ResourceChange) -> bool {
        let step = self.step_of(call);
        let is_open =
            |(own, instance): &(LoggedCall, Instance)| Some(*own) == step && instance.fits(call);
        let will_be_named = match step {
            _ if self.lost.contains(&(step, call.type_name.clone())) => false,
            _ if call.has_failed() => matches!(call.mode, Mode::Managed | Mode::Data),
            Some(LoggedCall::Import) => !call.new.is_absent(),
            Some(LoggedCall::Create) => {
                self.orphan_types.contains(&call.type_name)
                    && self.unwatched_creates.get(&call.type_name) <= Some(&0)
            }
            // Terraform needs another answer first.
            Some(LoggedCall::Plan) if !call.forces_replacement.is_empty() => false,
            _ => self.open.iter().any(is_open),
        };
        // Without any line, this is not the log that Terraform writes.
        if !will_be_named || self.walks == 0 {
            if step == Some(LoggedCall::Create) {
                *self
                    .unwatched_creates
                    .entry(call.type_name.clone())
                    .or_default() += 1;
            }
            return false;
        }
        let errors = call.diagnostics.iter().filter(|said| said.error);
        let errors = errors.filter_map(|said| Some(said.summary.lines().next()?.trim().to_owned()));
        self.watch = Some(Watch {
            step,
            mode: call.mode,
            type_name: call.type_name.clone(),
            errors: errors.collect(),
            state: self.state_after(call),
            named: HashSet::default(),
            is_replacement: false,
        });
        true
    }

    pub fn watched(&self) -> Watched {
        let named = Vec::from_iter(self.watch.iter().flat_map(|watch| &watch.named));
        match named[..] {
            _ if self
                .watch
                .as_ref()
                .is_some_and(|watch| watch.is_replacement) =>
            {
                Watched::Several
            }
            [] => Watched::Nothing,
            [address] => Watched::Address(address.clone()),
            _ => Watched::Several,
        }
    }

    /// Ends `watch`, once the call has its address or will get none. The plan of a create is marked as one.
    pub fn end_watch(&mut self, call: &mut ResourceChange) {
        let Some(watch) = self.watch.take().filter(|watch| !watch.is_replacement) else {
            return;
        };
        if call.address.is_none() {
            for address in &watch.named {
                self.states.remove(address);
            }
            self.lost
                .insert((self.step_of(call), call.type_name.clone()));
        } else if watch.step == Some(LoggedCall::Create) && !call.has_failed() {
            call.action = Action::Create;
        }
    }

    /// For a plan that `watch` would not wait for, when its walk is over.
    pub fn of_replacement(&self, call: &ResourceChange) -> Option<String> {
        let prior = Digest::of(&call.prior);
        let mut fitting = self.replaced.iter().filter(|(state, instance)| {
            instance.fits(call) && state.is_none_or(|state| state == prior)
        });
        let (_, only) = fitting.next().filter(|_| fitting.next().is_none())?;
        Some(only.address.clone())
    }
}

impl Instance {
    /// `None` for a vertex that is no resource.
    fn at(address: String) -> Option<Self> {
        let plain = without_keys(&address);
        let mut names = &plain.split('.').collect::<Vec<_>>()[..];
        while let ["module", _, rest @ ..] = names {
            names = rest;
        }
        let (mode, type_name) = match names {
            ["data", type_name, _] => (Mode::Data, type_name),
            [type_name, _] => (Mode::Managed, type_name),
            _ => return None,
        };
        Some(Self {
            mode,
            type_name: (*type_name).to_owned(),
            address,
        })
    }

    fn fits(&self, call: &ResourceChange) -> bool {
        self.mode == call.mode && self.type_name == call.type_name
    }
}

/// Of a state's values. Between two calls Terraform may reorder a set, or turn a null into an empty
/// list, so neither order nor blanks count.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digest(u64);

impl Digest {
    fn of(state: &Values) -> Self {
        let mut sum = 0_u64;
        walk::each_leaf(&state.value, &mut |name, leaf| {
            if !leaf.is_null() {
                sum = sum.wrapping_add(hash((name, leaf)));
            }
        });
        Self(sum)
    }
}
