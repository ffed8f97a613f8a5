//! One value's journey in the setting of its story: what the rules about values judge.

use serde_json::Value;

use super::attribute::Attribute;
use super::field::{Field, Leaf, Origin};
use super::journey::{Journey, Sighting};
use super::problem::{Kind, Problem};
use super::story::Story;
use super::{name, value};
use crate::api::quote;
use crate::body::pointer;
use crate::finding::{Blame, Finding, Mark, Place, Rule, Severity, Step, TrailEntry};
use crate::resource::{Action, Phase};

/// The most values of a list that are quoted.
const SHOWN: usize = 6;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub story: &'a Story<'a>,
    pub journey: &'a Journey<'a>,
    /// Every journey of the story, this one among them.
    pub all: &'a [Journey<'a>],
    /// What a schema says of the story's exchanges.
    pub breaches: &'a [&'a Finding],
    /// Another resource of this type had this attribute sent.
    pub sent_by_peer: bool,
}

impl<'a> Case<'a> {
    pub fn attribute(&self) -> Option<Attribute<'a>> {
        self.journey.attribute
    }

    /// Whether the state afterwards holds what was wanted, if that is known.
    pub fn kept(&self) -> Option<bool> {
        self.attribute()?.kept
    }

    /// Terraform asked the provider to create or change the resource.
    pub fn is_applied(&self) -> bool {
        self.story.change().is_some_and(|change| {
            change.phase == Phase::Apply
                && matches!(
                    change.action,
                    Action::Create | Action::Update | Action::Replace
                )
        })
    }

    /// A call failed, or the provider told Terraform of an error.
    pub fn ended_badly(&self) -> bool {
        self.story.failure.is_some()
            || self
                .story
                .change()
                .is_some_and(|change| change.diagnostics.iter().any(|d| d.error))
    }

    /// Why the API refused a write, if that can be about its content.
    pub fn objection(&self) -> Option<&'a Problem> {
        let (_, problem) = self.story.refusal()?;
        matches!(
            problem.kind,
            Kind::Invalid | Kind::Server | Kind::Other | Kind::Conflict
        )
        .then_some(problem)
    }

    /// Whether the API's refusal, or a schema's objection to the refused call, names the field.
    pub fn is_objected_to(&self, field: &Field) -> bool {
        let names_it = |breach: &&Finding| {
            let key = breach.pointer.as_deref().and_then(pointer::split_last);
            breach.severity == Severity::Error
                && key.is_some_and(|(_, key)| name::key(&key) == field.name.key)
        };
        self.objection().is_some_and(|problem| {
            problem.names(&field.name.text) || self.breaches.iter().any(names_it)
        })
    }

    /// The attribute's dotted path, or else the field's name.
    pub fn subject(&self) -> String {
        let on_wire = || {
            self.journey
                .sent
                .or(self.journey.returned)
                .map(|seen| seen.field.name.text.clone())
        };
        self.attribute()
            .map(|attribute| attribute_name(&attribute))
            .or_else(on_wire)
            .unwrap_or_default()
    }

    /// A field's value on one line, unless it is sensitive.
    pub fn show(&self, field: &Field) -> String {
        show(
            field,
            self.attribute()
                .is_some_and(|attribute| attribute.sensitive),
        )
    }

    /// A finding with the value's trail as its evidence.
    pub fn finding(
        &self,
        rule: Rule,
        severity: Severity,
        blame: Blame,
        message: String,
    ) -> Finding {
        let mut finding = Finding::new(rule, severity, blame, message);
        finding.attribute = self.attribute().map(|attribute| attribute.path(None));
        self.add_trail(&mut finding);
        let blames_answer = matches!(
            rule,
            Rule::IgnoredValue | Rule::ChangedType | Rule::MisreadValue
        );
        if blames_answer {
            finding.marks.reverse();
        }
        let seen = self
            .journey
            .sent
            .or(self.journey.returned.filter(|_| blames_answer));
        finding.pointer = match (seen, finding.marks.first()) {
            (Some(seen), _) => leaf_pointer(seen.field).filter(|_| is_in_body(seen.field)),
            (
                None,
                Some(Mark {
                    place: Place::Body(_, at),
                    ..
                }),
            ) => Some(at.clone()),
            _ => None,
        };
        finding.exchanges = finding
            .trail
            .iter()
            .filter_map(|entry| entry.exchange)
            .collect();
        finding.exchanges.sort_unstable();
        finding.exchanges.dedup();
        if self.kept() == Some(false) {
            finding.help = Some("The next plan will show this change again.".into());
        }
        finding
    }

    fn add_trail(&self, finding: &mut Finding) {
        let Journey {
            attribute,
            sent,
            returned,
            earlier,
            omitted_by,
        } = *self.journey;
        let subject = self.subject();
        let mut add = |step, exchange, text| {
            finding.trail.push(TrailEntry {
                step,
                exchange,
                text,
            })
        };
        match attribute.map(|attribute| (attribute.wanted, attribute.configured, attribute.prior)) {
            _ if !self.is_applied() => {}
            Some((Some(wanted), true, _)) => add(
                Step::Configured,
                None,
                format!("{subject} = {}", self.show(wanted)),
            ),
            Some((_, false, Some(prior))) if !prior.is_zero() => add(
                Step::Configured,
                None,
                format!("{subject} is not set; it was {}", self.show(prior)),
            ),
            Some((Some(wanted), false, _)) => add(
                Step::Configured,
                None,
                format!("{subject} is not set; the plan has {}", self.show(wanted)),
            ),
            Some((None, false, _)) => add(Step::Configured, None, format!("{subject} is not set")),
            _ => {}
        }
        let line = |seen: Sighting| {
            format!(
                "{}   \"{}\": {}",
                seen.message.label,
                seen.field.name.text,
                self.show(seen.field)
            )
        };
        if let Some(seen) = earlier.filter(|_| finding.rule == Rule::UnrequestedValue) {
            add(Step::Returned, Some(seen.message.fact.id), line(seen));
        }
        let write = self
            .story
            .refusal()
            .map(|(write, _)| write)
            .or_else(|| self.likeliest_write());
        match (sent, write) {
            (Some(seen), _) => add(Step::Sent, Some(seen.message.fact.id), line(seen)),
            (None, Some(write)) if finding.rule != Rule::MisreadValue => add(
                Step::Sent,
                Some(write.fact.id),
                format!("{}   (not in the request)", write.label),
            ),
            _ => {}
        }
        match (returned, omitted_by, self.story.refusal()) {
            (_, Some(read), _) => add(
                Step::Returned,
                Some(read.fact.id),
                format!("{}   (not in the response)", read.label),
            ),
            (Some(seen), ..) => add(Step::Returned, Some(seen.message.fact.id), line(seen)),
            (.., Some((write, problem)))
                if sent.is_none_or(|seen| seen.message.fact.id == write.fact.id) =>
            {
                add(Step::Returned, Some(write.fact.id), problem.to_string())
            }
            _ => {}
        }
        if let Some(attribute) =
            attribute.filter(|a| a.kept == Some(false) || finding.rule == Rule::MisreadValue)
        {
            let stored = attribute
                .stored
                .map_or_else(|| "null".to_owned(), |stored| self.show(stored));
            add(Step::Stored, None, format!("{subject} = {stored}"));
        }
        finding
            .marks
            .extend(sent.and_then(|seen| mark(seen, finding.rule.name().replace('-', " "))));
        if let (None, Some(write), Some(attribute)) = (sent, write, attribute) {
            finding.marks.push(Mark {
                exchange: write.fact.id,
                place: Place::Body(write.side, self.place_in(write, attribute.field)),
                label: format!("`{subject}` is not sent"),
            });
        }
        finding
            .marks
            .extend(returned.and_then(|seen| mark(seen, "as the API has it".into())));
    }

    /// The request that an unsent value belonged in: the one to where it is read, or with its siblings.
    fn likeliest_write(&self) -> Option<&'a super::message::Message<'a>> {
        let home = self.attribute().map(|attribute| attribute.field.home);
        let siblings = self
            .all
            .iter()
            .filter(|other| other.attribute.map(|attribute| attribute.field.home) == home);
        let read_at = self
            .journey
            .returned
            .and_then(|seen| seen.message.fact.place);
        self.story
            .writes
            .iter()
            .filter(|write| !write.fact.removes)
            .max_by_key(|write| {
                let beside = siblings.clone().filter(|other| {
                    other
                        .sent
                        .is_some_and(|sent| sent.message.fact.id == write.fact.id)
                });
                (
                    read_at.is_some() && write.fact.place == read_at,
                    beside.count(),
                    write.fields.len(),
                )
            })
    }

    /// Where in a request a field that is missing would have stood.
    fn place_in(&self, write: &super::message::Message, field: &Field) -> String {
        let returned = self.journey.returned.map(|seen| seen.field);
        let parent = returned
            .unwrap_or(field)
            .parents
            .last()
            .map(|parent| parent.key);
        let sibling = write
            .fields
            .iter()
            .find(|f| is_in_body(f) && f.parents.last().map(|p| p.key) == parent);
        let home = sibling
            .and_then(leaf_pointer)
            .and_then(|at| Some(pointer::split_last(&at)?.0.to_owned()));
        let empty_parent = write
            .fields
            .iter()
            .find(|f| Some(f.name.key) == parent)
            .and_then(leaf_pointer);
        pointer::child(
            &home.or(empty_parent).unwrap_or_default(),
            &returned.unwrap_or(field).name.text,
        )
    }
}

/// The attribute's path, with the field within it if it holds JSON.
pub fn attribute_name(attribute: &Attribute) -> String {
    match attribute.field.origin {
        Origin::Embedded => format!("{} ({})", attribute.path(None), attribute.field.name.text),
        _ => attribute.path(None),
    }
}

pub fn show(field: &Field, sensitive: bool) -> String {
    match field.only() {
        _ if sensitive && !field.is_blank() => "(sensitive)".into(),
        // A string with JSON in it is followed by what that holds.
        None if let [first, .., last] = &field.leaves[..]
            && field.origin == Origin::Tree
            && first.pointer == last.pointer =>
        {
            quote(&first.value)
        }
        Some(only) if !field.is_listed() => quote(only),
        _ => {
            let more = if field.leaves.len() > SHOWN {
                ", …"
            } else {
                ""
            };
            format!(
                "[{}{more}]",
                field
                    .values()
                    .take(SHOWN)
                    .map(quote)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
    }
}

/// Both are flags, or both are numbers that no change of unit explains. Texts can differ honestly
/// in too many ways, such as a name for an id.
pub fn differ_plainly(a: &Field, b: &Field) -> bool {
    let (Some(x), Some(y)) = (a.only(), b.only()) else {
        return false;
    };
    let is_flag = |field: &Field, value: &Value| field.is_flag() && value::truth(value).is_some();
    (is_flag(a, x) && is_flag(b, y)) || (a.is_numeric() && b.is_numeric() && !a.is_scaled_in(b))
}

fn is_in_body(field: &Field) -> bool {
    matches!(field.origin, Origin::Tree | Origin::Embedded)
}

/// A list of scalars goes by the list's own pointer.
fn leaf_pointer(field: &Field) -> Option<String> {
    let Leaf {
        pointer, listed, ..
    } = field.leaves.first()?;
    let list = pointer
        .rsplit_once('/')
        .filter(|_| *listed && field.origin == Origin::Tree);
    Some(list.map_or(pointer.as_str(), |(list, _)| list).to_owned())
}

fn mark(seen: Sighting, label: String) -> Option<Mark> {
    let place = if is_in_body(seen.field) {
        Place::Body(seen.message.side, leaf_pointer(seen.field)?)
    } else {
        Place::Parameter(seen.field.name.text.clone())
    };
    Some(Mark {
        exchange: seen.message.fact.id,
        place,
        label,
    })
}
