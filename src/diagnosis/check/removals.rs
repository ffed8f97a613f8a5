//! Why a plan destroys or replaces each resource.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde::Serialize;

use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::run::Run;
use crate::diagnosis::fields::{Field, Fields, Origin};
use crate::diagnosis::links::attribute::dotted;
use crate::model::resource::{
    Action, Mode, Phase, RemovalManner, Source, Values, has_several_units, in_unit, without_keys,
};
use crate::wire::value::{self, Fingerprint, fingerprint, quote};

/// How many replacements are followed back to the first.
const LONGEST_CHAIN: usize = 16;

/// The resources that go for one reason. The serialised fields are a contract with scripts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RemovalReason {
    pub resources: Vec<String>,
    /// Completes "the resource ...".
    pub reason: String,
    /// The `from` and `to` of a `moved` block that would keep the resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved: Option<[String; 2]>,
}

/// A unit, if the run has several, and an address.
type Name<'a> = (Option<&'a str>, &'a str);

struct Plans<'a> {
    run: &'a Run<'a>,
    removed: IndexMap<Name<'a>, RemovalManner>,
    /// The first call that has each resource's state, and its first plan with that state.
    states: HashMap<Name<'a>, &'a ResourceCall<'a>>,
    plans: HashMap<Name<'a>, &'a ResourceCall<'a>>,
    /// The plans of creates, by type and by each of their configured values.
    creates: HashMap<Fingerprint, Vec<&'a ResourceCall<'a>>>,
    /// The blocks whose instances take over each other's values, and whether an item was removed.
    shifted: HashMap<Fingerprint, bool>,
}

pub fn reasons<'a>(run: &'a Run<'a>) -> Vec<RemovalReason> {
    let Some(plans) = Plans::of(run) else {
        return Vec::new();
    };
    let renames = plans.renames();
    let mut reasons = IndexMap::<_, Vec<String>>::new();
    for (&name, &manner) in &plans.removed {
        let moved = renames.get(&name).map(|to| [name.1, to].map(str::to_owned));
        let reason = match &moved {
            Some([from, to]) => format!(
                "was renamed. Keep it with a `moved` block with from = {from} and to = {to}"
            ),
            None => plans.reason(name, manner),
        };
        reasons
            .entry((reason, moved))
            .or_default()
            .push(in_unit(name.0, name.1));
    }
    let each = reasons.into_iter();
    each.map(|((reason, moved), resources)| RemovalReason {
        resources,
        reason,
        moved,
    })
    .collect()
}

impl<'a> Plans<'a> {
    /// `None` if nothing goes.
    fn of(run: &'a Run<'a>) -> Option<Self> {
        let managed = || {
            run.timeline
                .calls
                .iter()
                .filter(|call| call.change.mode == Mode::Managed)
        };
        let has_units = has_several_units(managed().map(|call| call.change));
        let logged = run.traffic.removals().iter();
        let mut removed = IndexMap::from_iter(logged.map(|own| {
            (
                (own.unit.as_deref().filter(|_| has_units), &*own.address),
                own.manner,
            )
        }));
        for call in managed().filter(|_| run.traffic.removals().is_empty()) {
            match (&call.change.source, call.change.action) {
                (Source::Plan, Action::Delete) if call.change.phase == Phase::Apply => {
                    removed.insert(name(call), RemovalManner::Destroy)
                }
                (Source::Plan, Action::Replace) => {
                    removed.insert(name(call), RemovalManner::Replace)
                }
                _ if !call.change.forces_replacement.is_empty() => {
                    removed.insert(name(call), RemovalManner::Replace)
                }
                _ => None,
            };
        }
        removed.first()?;
        removed.sort_by_cached_key(|(unit, address), _| {
            (*unit, without_keys(address), address.len(), *address)
        });
        let mut plans = Self {
            run,
            removed,
            states: HashMap::default(),
            plans: HashMap::default(),
            creates: HashMap::default(),
            shifted: HashMap::default(),
        };
        for call in managed() {
            plans.add(call);
        }
        plans.shifted = plans.shifts();
        Some(plans)
    }

    fn add(&mut self, call: &'a ResourceCall<'a>) {
        let change = call.change;
        let is_plan = change.phase == Phase::Plan
            || change.source == Source::Plan
            || !change.forces_replacement.is_empty();
        if !change.prior.is_absent() {
            self.states.entry(name(call)).or_insert(call);
            if is_plan && !change.planned.is_absent() {
                self.plans.entry(name(call)).or_insert(call);
            }
        } else if is_plan && change.action == Action::Create {
            for field in &set_fields(&change.configured) {
                self.creates
                    .entry(typed_value(call, field))
                    .or_default()
                    .push(call);
            }
        }
    }

    /// The new address of each destroyed resource that one create repeats, and no other.
    fn renames(&self) -> HashMap<Name<'a>, &'a str> {
        let destroyed = self
            .removed
            .iter()
            .filter(|(_, manner)| **manner == RemovalManner::Destroy);
        let mut claims = IndexMap::<_, Vec<_>>::new();
        for (&old, _) in destroyed {
            if let Some(new) = self.states.get(&old).and_then(|call| self.successor(call)) {
                claims.entry(new).or_default().push(old);
            }
        }
        let only = claims.into_iter().filter(|(_, olds)| olds.len() == 1);
        only.map(|(new, olds)| (olds[0], new.1)).collect()
    }

    fn successor(&self, old: &ResourceCall) -> Option<Name<'a>> {
        let state = set_fields(&old.change.prior);
        let sharing = state
            .iter()
            .filter_map(|field| self.creates.get(&typed_value(old, field)));
        // Its rarest value leads to the fewest creates to try.
        let candidates = sharing.min_by_key(|creates| creates.len())?;
        let is_kept = |field: &Field| {
            state
                .iter()
                .any(|own| own.column() == field.column() && !field.compare(own).is_different())
        };
        let mut fitting = candidates
            .iter()
            .filter(|new| set_fields(&new.change.configured).iter().all(is_kept))
            .map(|new| name(new));
        fitting
            .next()
            .filter(|first| fitting.all(|other| other == *first))
    }

    /// An instance shifts if it is to get what its neighbour in the list has.
    fn shifts(&self) -> HashMap<Fingerprint, bool> {
        let shifts = self.plans.iter().filter_map(|(&(unit, address), plan)| {
            let (before, rest) = address.rsplit_once('[')?;
            let (index, after) = rest.split_once(']')?;
            let index: usize = index.parse().ok()?;
            let prior = HashSet::from_iter(
                set_fields(&plan.change.prior)
                    .iter()
                    .map(Field::named_value),
            );
            let new = set_fields(&plan.change.configured)
                .into_iter()
                .filter(Field::is_distinctive);
            let new = Vec::from_iter(
                new.map(|field| field.named_value())
                    .filter(|own| !prior.contains(own)),
            );
            let had_them = |other: Option<usize>| {
                let neighbour = other
                    .map(|other| format!("{before}[{other}]{after}"))
                    .unwrap_or_default();
                self.states
                    .get(&(unit, neighbour.as_str()))
                    .is_some_and(|call| {
                        let held = HashSet::from_iter(
                            set_fields(&call.change.prior)
                                .iter()
                                .map(Field::named_value),
                        );
                        new.iter().any(|own| held.contains(own))
                    })
            };
            let is_removal = had_them(index.checked_add(1));
            (is_removal || had_them(index.checked_sub(1))).then(|| (plan.block(), is_removal))
        });
        shifts.collect()
    }

    fn reason(&self, name: Name<'a>, manner: RemovalManner) -> String {
        let shift = self
            .states
            .get(&name)
            .and_then(|call| self.shifted.get(&call.block()));
        let reason = match (manner, shift) {
            (RemovalManner::Requested, _) => "the command destroys everything",
            (RemovalManner::Deposed, _) => {
                "has an old object, which `create_before_destroy` could not remove"
            }
            (_, Some(true)) => {
                "an item was removed from the list that `count` walks, so the rest shift. `for_each` avoids that"
            }
            (_, Some(false)) => {
                "an item was added to the list that `count` walks, so the rest shift. `for_each` avoids that"
            }
            (RemovalManner::Destroy, _) if name.1.contains('[') => {
                "is no longer in the configuration, or among its `count` or `for_each`"
            }
            (RemovalManner::Destroy, _) => "is no longer in the configuration",
            (RemovalManner::Replace, _) => return self.replacement(name),
        };
        reason.to_owned()
    }

    fn replacement(&self, name: Name<'a>) -> String {
        let Some(plan) = self.plans.get(&name) else {
            return "is tainted, or `-replace` names it".to_owned();
        };
        let Some(at) = forcing(plan) else {
            return "`-replace` or `replace_triggered_by` asks for it, or it is tainted".to_owned();
        };
        if !plan.change.planned.has_unknown(at) {
            return format!("{}, which forces a replacement", change_of(plan, at));
        }
        let attribute = dotted(at);
        let chain = std::iter::successors(self.upstream(plan), |other| self.upstream(other));
        match chain.take(LONGEST_CHAIN).last() {
            Some(root) => format!(
                "`{attribute}` is not known until apply, because {}",
                self.fate(root)
            ),
            None => format!(
                "`{attribute}` is not known until apply. It may come from a data source whose read waits for another change"
            ),
        }
    }

    /// The changing resource that has the value which the plan leaves open, and that does not take it from elsewhere.
    fn upstream(&self, plan: &ResourceCall) -> Option<&'a ResourceCall<'a>> {
        let at = forcing(plan).filter(|at| plan.change.configured.has_unknown(at))?;
        let mut held = value::tree::scalars(plan.change.prior.value.pointer(at)).into_iter();
        held.find_map(|own| {
            let makes_it = |other: &&ResourceCall| {
                let change = other.change;
                let state = change.prior.value.as_object().into_iter().flatten();
                let mut places = state
                    .filter(|(_, had)| *had == own.value)
                    .map(|(key, _)| format!("/{key}"));
                let is_made_anew =
                    self.removed.contains_key(&name(other)) || other.dropped_resource();
                other.resource != plan.resource
                    && places.any(|at| {
                        (is_made_anew || change.planned.has_unknown(&at))
                            && !change.configured.has_unknown(&at)
                            && (change
                                .configured
                                .value
                                .pointer(&at)
                                .is_none_or(|set| set.is_null())
                                || at == "/id")
                    })
            };
            self.run
                .holders(own.value)
                .filter(|_| value::is_distinctive(own.value))
                .find(makes_it)
        })
    }

    /// Completes "because ...".
    fn fate(&self, root: &ResourceCall) -> String {
        let label = root.label();
        match forcing(root) {
            _ if root.dropped_resource() => format!("{label} is gone, and will be created again"),
            Some(at) => format!("{label} is replaced: its {}", change_of(root, at)),
            None if self.removed.contains_key(&name(root)) => {
                format!("{label} is destroyed or replaced")
            }
            None => format!("{label} changes"),
        }
    }
}

fn name<'a>(call: &'a ResourceCall<'a>) -> Name<'a> {
    (call.unit, &call.address)
}

fn set_fields(values: &Values) -> Vec<Field> {
    let fields = Fields::of(&values.value);
    let set = fields
        .iter()
        .filter(|field| !field.is_zero() && field.origin == Origin::Tree);
    set.cloned().collect()
}

fn typed_value(call: &ResourceCall, field: &Field) -> Fingerprint {
    fingerprint((call.unit, &call.change.type_name, field.named_value()))
}

/// An attribute whose change is known says more than one that is left open.
fn forcing<'a>(plan: &ResourceCall<'a>) -> Option<&'a str> {
    let change = plan.change;
    let forcing = change.forces_replacement.iter();
    forcing
        .min_by_key(|at| {
            (
                change.planned.has_unknown(at),
                !change.configured.has_unknown(at),
            )
        })
        .map(String::as_str)
}

/// Such as `` `zone` changes from "a" to "b" ``.
fn change_of(plan: &ResourceCall, at: &str) -> String {
    let (name, steps) = (dotted(at), [&plan.change.prior, &plan.change.planned]);
    let [old, new] = steps.map(|step| {
        step.value
            .pointer(at)
            .map_or_else(|| "null".to_owned(), quote)
    });
    match steps
        .iter()
        .any(|step| step.has_sensitive(at) || step.has_unknown(at))
        || old == new
    {
        true => format!("`{name}` changes"),
        false => format!("`{name}` changes from {old} to {new}"),
    }
}
