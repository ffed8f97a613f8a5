//! Validates a type with values that are not known yet, as Terraform does before a plan.

use serde_json::{Value, json};

use super::driver::{Driver, Halt, has_crashed, is_late};
use super::outcome::{Observation, TypeNotes};
use super::scene::Scene;
use super::values;
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, TrailEntry};
use crate::diagnosis::rules::{provider_crash, rejected_unknown};
use crate::model::resource::{Diagnostic, ResourceChange};
use crate::terraform::protocol::client::{PluginRequest, ResourceType};
use crate::terraform::protocol::types::{BlockType, TypeMember, UNKNOWN_VALUE};
use crate::wire::body::pointer;
use crate::wire::value::contains_word;
use crate::wire::value::name::Words;

/// Optional blocks are filled in this deep. Some schemas nest theirs a dozen times, with many branches.
const DEPTH: usize = 3;
/// A provider takes seconds over each call for a schema with more members, as aws does for `wafv2`.
const LARGE: usize = 1000;
/// Of one configuration's errors, and of the unknown values that one error may be about.
const MOST_EXAMINED: usize = 6;
/// An error with these words is about which attributes are set, and no value mends it.
const ABOUT_PRESENCE: Words = Words("conflict onlyone cannotbespecified cannotbeconfigured");

/// Which parts of a configuration are there, and which are unknown.
#[derive(Clone, Copy, PartialEq)]
enum Unknowns {
    Required,
    Attributes,
    /// The items of collections, as in `[each.value]`.
    Items,
    /// The blocks at this depth, as those of a `dynamic` block are.
    Blocks(usize),
}

pub fn validate(
    driver: &mut Driver,
    kind: &ResourceType,
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    use Unknowns::*;

    let mut tried = Vec::new();
    let mut validator = UnknownsValidator {
        driver,
        kind,
        notes,
        is_late: false,
    };
    let all: &[_] = match size(&kind.block) > LARGE {
        true => &[Blocks(0)],
        false => &[Required, Attributes, Items, Blocks(0), Blocks(1)],
    };
    for &unknowns in all {
        let configured = fill(&kind.block, unknowns, 0);
        if !tried.contains(&configured) && !validator.is_late {
            validator.examine(&configured)?;
            tried.push(configured);
        }
    }
    notes.coverage.validated = match (validator.is_late, all.len()) {
        (true, _) => "until a call ran past the deadline",
        (false, 1) => "with unknown blocks only, since its schema is very large",
        (false, _) => "fully",
    };
    Ok(())
}

/// The number of its attributes and blocks, at any depth.
fn size(block: &BlockType) -> usize {
    let nested = block.members.iter().filter_map(|own| own.nested.as_ref());
    block.members.len() + nested.map(|(_, inner)| size(inner)).sum::<usize>()
}

fn fill(block: &BlockType, unknowns: Unknowns, depth: usize) -> Value {
    let is_wanted = |member: &&TypeMember| {
        // The old SDK adds `id` to every schema, and refuses it in a configuration.
        let is_own_id = depth == 0 && member.name == "id";
        let is_too_deep = member.nested.is_some() && depth >= DEPTH;
        member.required
            || (member.optional && unknowns != Unknowns::Required && !is_own_id && !is_too_deep)
    };
    let members = block.members.iter().filter(is_wanted).map(|member| {
        let value = match (&member.nested, member.value_type[0].as_str()) {
            (Some((nesting, inner)), _) if unknowns != Unknowns::Blocks(depth) => {
                values::nested(*nesting, member.min_items, fill(inner, unknowns, depth + 1))
            }
            (None, Some("list" | "set")) if unknowns == Unknowns::Items => json!([UNKNOWN_VALUE]),
            (None, Some("map")) if unknowns == Unknowns::Items => json!({"probe": UNKNOWN_VALUE}),
            _ => UNKNOWN_VALUE.into(),
        };
        (member.name.clone(), value)
    });
    members.collect()
}

struct UnknownsValidator<'a, 'd> {
    driver: &'a mut Driver<'d>,
    kind: &'a ResourceType,
    notes: &'a mut TypeNotes,
    is_late: bool,
}

impl UnknownsValidator<'_, '_> {
    fn ask(&mut self, configured: &Value) -> Result<ResourceChange, Halt> {
        let change = self
            .driver
            .ask_alone(&PluginRequest::validate(self.kind, configured))?;
        self.is_late |= is_late(&change);
        Ok(change)
    }

    fn examine(&mut self, configured: &Value) -> Result<(), Halt> {
        let change = self.ask(configured)?;
        if self.is_late {
            return Ok(());
        }
        if has_crashed(&change) {
            return self.examine_crash(configured);
        }
        // The old SDK lists its errors in no order.
        let mut errors = errors(&change);
        errors.retain(|own| !ABOUT_PRESENCE.occur_in(&own.on_one_line()));
        errors.sort_by_key(|own| (own.pointer.clone(), own.on_one_line()));
        for error in errors.into_iter().take(MOST_EXAMINED) {
            let suspects = suspects(error, &change);
            // An error that names nothing, such as one of a conversion, is found by shrinking.
            let is_vague = suspects.is_empty() && error.pointer.is_none();
            if is_vague
                || self
                    .culprit(configured, &change, error, &suspects)?
                    .is_some()
            {
                self.examine_error(configured, error)?;
            }
        }
        Ok(())
    }

    fn examine_error(&mut self, configured: &Value, error: &Diagnostic) -> Result<(), Halt> {
        let least = self.shrink(configured, &|change| change.diagnostics.contains(error))?;
        let change = self.ask(&least)?;
        let mut suspects = suspects(error, &change);
        if suspects.is_empty() {
            suspects = deepest_first(&change);
        }
        if let Some((at, known)) = self.culprit(&least, &change, error, &suspects)? {
            let name = attribute_at(&self.kind.block, &at);
            let message = format!("the provider rejects `{name}` while its value is not yet known");
            let mut finding =
                rejected_unknown::RULE.finding(Severity::Error, Blame::Provider, message);
            finding.terraform_error = Some(error.on_one_line());
            let finding = finding.with_note(error.on_one_line()).with_note(format!(
                "With {} in its place, there is no such error.",
                crate::wire::value::quote(&known)
            ));
            self.report(finding, Some(&name), &error.summary, change);
        }
        Ok(())
    }

    fn examine_crash(&mut self, configured: &Value) -> Result<(), Halt> {
        let least = self.shrink(configured, &has_crashed)?;
        let change = self.ask(&least)?;
        let mut culprit = None;
        for at in deepest_first(&change).into_iter().take(MOST_EXAMINED) {
            let known = known_values(&self.kind.block, &at).0.into_iter().next();
            if !has_crashed(&self.ask(&with(&least, &at, known.unwrap_or_default()))?) {
                culprit = Some(attribute_at(&self.kind.block, &at));
                break;
            }
        }
        let mut scene = Scene::default();
        scene.add_call(change.clone());
        let mut faults = scene.faults().into_iter();
        if let Some(finding) = faults.find(|own| own.rule == provider_crash::RULE.rule()) {
            self.report(finding, culprit.as_deref(), "", change);
        }
        Ok(())
    }

    fn report(
        &mut self,
        finding: Finding,
        name: Option<&str>,
        cause: &str,
        change: ResourceChange,
    ) {
        let entry = name.map(|name| {
            TrailEntry::new(Step::Configured, None, format!("{name} = (not known yet)"))
        });
        let mut scene = Scene::default();
        scene.add_call(change);
        self.notes.observations.push(Observation::new(
            finding.with_trail(entry),
            name,
            cause,
            &scene,
        ));
    }

    /// The unknown value in whose place a known one ends the error, and brings no other. With that one.
    fn culprit(
        &mut self,
        configured: &Value,
        failed: &ResourceChange,
        error: &Diagnostic,
        suspects: &[String],
    ) -> Result<Option<(String, Value)>, Halt> {
        for at in suspects.iter().take(MOST_EXAMINED) {
            let (mut known, value_type) = known_values(&self.kind.block, at);
            known.truncate(2);
            known.extend(
                values::offered(&error.on_one_line(), &value_type)
                    .into_iter()
                    .take(2),
            );
            for value in known {
                let change = self.ask(&with(configured, at, value.clone()))?;
                let is_old = |own: &&Diagnostic| *own != error && failed.diagnostics.contains(own);
                if errors(&change).iter().all(is_old) {
                    return Ok(Some((at.clone(), value)));
                }
            }
        }
        Ok(None)
    }

    /// Takes out all that is optional and has no part in the failure, halving what it tries.
    fn shrink(
        &mut self,
        configured: &Value,
        fails: &dyn Fn(&ResourceChange) -> bool,
    ) -> Result<Value, Halt> {
        let mut least = configured.clone();
        let mut open = vec![(String::new(), &self.kind.block)];
        while let Some((at, block)) = open.pop() {
            let place = |member: &TypeMember| pointer::child(&at, &member.name);
            let optional = block.members.iter().filter(|own| !own.required).map(place);
            let optional = Vec::from_iter(optional.filter(|own| least.pointer(own).is_some()));
            let mut parts = vec![&optional[..]];
            while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
                let smaller = part
                    .iter()
                    .fold(least.clone(), |rest, own| with(&rest, own, Value::Null));
                if fails(&self.ask(&smaller)?) {
                    least = smaller;
                } else if part.len() > 1 {
                    parts.extend(<[_; 2]>::from(part.split_at(part.len() / 2)));
                }
            }
            for member in &block.members {
                let Some((nesting, inner)) = &member.nested else {
                    continue;
                };
                let item = place(member) + super::attribute::first_item(*nesting);
                if least.pointer(&item).is_some_and(Value::is_object) {
                    open.push((item, inner));
                }
            }
        }
        Ok(least)
    }
}

fn errors(change: &ResourceChange) -> Vec<&Diagnostic> {
    change.diagnostics.iter().filter(|own| own.error).collect()
}

fn with(configured: &Value, at: &str, value: Value) -> Value {
    let mut changed = configured.clone();
    if let Some(place) = changed.pointer_mut(at) {
        *place = value;
    }
    changed
}

/// The unknown values that the error points at, and then those that it names.
fn suspects(error: &Diagnostic, change: &ResourceChange) -> Vec<String> {
    let (said, at) = (error.on_one_line(), error.pointer.as_deref());
    let is_within =
        |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let (mut pointed, mut named) = (Vec::new(), Vec::new());
    for unknown in &change.configured.unknown {
        let name = pointer::segments(unknown).rfind(|key| key.parse::<usize>().is_err());
        if at.is_some_and(|at| is_within(at, unknown) || is_within(unknown, at)) {
            pointed.push(unknown.clone());
        } else if name.is_some_and(|name| contains_word(&said, &name)) {
            named.push(unknown.clone());
        }
    }
    [pointed, named].concat()
}

/// After shrinking, what is deep is there because the failure needs it.
fn deepest_first(change: &ResourceChange) -> Vec<String> {
    let mut all = Vec::from_iter(change.configured.unknown.iter().cloned());
    let is_required = |at: &str| {
        let path = without_indexes(&at[1..].replace('/', "."));
        change
            .schema
            .iter()
            .any(|own| own.path == path && own.required)
    };
    all.sort_by_key(|at| (std::cmp::Reverse(at.matches('/').count()), is_required(at)));
    all
}

/// The members along a pointer, and whether it goes on to an item of the last.
fn members_at<'a>(mut block: &'a BlockType, at: &str) -> (Vec<&'a TypeMember>, bool) {
    let (mut members, mut keys) = (Vec::new(), pointer::segments(at));
    while let Some(member) = keys
        .next()
        .and_then(|key| block.members.iter().find(|own| own.name == key))
    {
        members.push(member);
        let Some((nesting, inner)) = &member.nested else {
            return (members, keys.next().is_some());
        };
        if !super::attribute::first_item(*nesting).is_empty() {
            keys.next();
        }
        block = inner;
    }
    (members, false)
}

fn attribute_at(block: &BlockType, at: &str) -> String {
    Vec::from_iter(members_at(block, at).0.iter().map(|own| &*own.name)).join(".")
}

/// For the place at a pointer, with its type.
fn known_values(block: &BlockType, at: &str) -> (Vec<Value>, Value) {
    let (members, is_item) = members_at(block, at);
    let Some(member) = members.last() else {
        return Default::default();
    };
    if let Some((nesting, inner)) = &member.nested {
        let item = fill(inner, Unknowns::Required, 1);
        return (
            vec![values::nested(*nesting, member.min_items, item)],
            Value::Null,
        );
    }
    let value_type = if is_item {
        &member.value_type[1]
    } else {
        &member.value_type
    };
    (
        values::ladder(&member.name, value_type, &Value::Null),
        value_type.clone(),
    )
}
