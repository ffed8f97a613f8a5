//! A live request that the recording cannot answer, and why.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::bindings::Bindings;
use super::call::{Call, locate};
use super::catalog::{self, RequestCatalog};
use crate::model::exchange::{ExchangeId, Request};
use crate::model::traffic::Traffic;
use crate::wire::tree_diff::{self, ChangeKind, TreeChange};

/// How many of the requests that share the most values are compared field by field.
const SHORTLIST: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    /// The live request, the first time that it came.
    pub request: ExchangeId,
    pub times: usize,
    /// It got the nearest request's answer.
    pub is_answered: bool,
    /// The recorded request that is most like it, and why that gave no answer.
    pub nearest: Option<(ExchangeId, MissCause)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MissCause {
    /// Pointers only: the values are not masked yet.
    Differs(Vec<(ChangeKind, String)>),
    /// The recording ended before the response came.
    Unanswered,
    /// The response's body is not in the recording, or only its start.
    BodyNotKept,
    /// It was refused, and the recorded client did not try again.
    Retried,
    /// It is a call of its own, and got that one's whole answer or an empty one.
    Added { is_whole: bool },
}

impl MissCause {
    /// Each field that differs, with its values as they are in two masked requests.
    pub fn fields(&self, recorded: &Request, live: &Request) -> Vec<(ChangeKind, TreeChange)> {
        let Self::Differs(fields) = self else {
            return Vec::new();
        };
        let [recorded, live] = [recorded, live].map(|request| Call::new(request).meaning());
        let changes = tree_diff::compare(&recorded, &live).into_iter();
        let mut changes: HashMap<_, _> = changes.map(|c| (c.pointer.clone(), c)).collect();
        let with_values = fields.iter().map(|(kind, pointer)| {
            let bare = || TreeChange {
                pointer: pointer.clone(),
                old: None,
                new: None,
            };
            (*kind, changes.remove(pointer).unwrap_or_else(bare))
        });
        with_values.collect()
    }
}

/// The class of the closest recorded request to the same host, or with the same path or operation.
pub fn nearest(
    live: &Call,
    catalog: &RequestCatalog,
    traffic: &impl Traffic,
    bindings: &Bindings,
) -> Option<(usize, MissCause)> {
    nearest_among(0..catalog.classes().len(), live, catalog, traffic, bindings)
}

pub fn nearest_among(
    classes: impl Iterator<Item = usize>,
    live: &Call,
    catalog: &RequestCatalog,
    traffic: &impl Traffic,
    bindings: &Bindings,
) -> Option<(usize, MissCause)> {
    let marks = catalog::marks(live, bindings.lexicon(), &HashSet::new());
    let mut classes =
        Vec::from_iter(classes.filter_map(|at| Some((at, catalog.classes().get(at)?))));
    classes.sort_by_cached_key(|(_, class)| {
        let shared = class.marks.intersection(&marks).count();
        let share = 1000 * shared / (class.marks.len() + marks.len() - shared).max(1);
        let same_path = traffic.summary(class.first).map(|s| s.url.path());
        let same_path = same_path == Some(live.part("path")) && live.part("path") != "/";
        (Reverse((same_path, share)), class.is_used_up())
    });
    let compared = classes
        .into_iter()
        .take(SHORTLIST)
        .filter_map(|(index, class)| {
            let fit = bindings.fit(catalog::load(traffic, class.first)?, live);
            let distance: usize = fit.differences.iter().map(weight).sum();
            Some(((distance, class.is_used_up()), index, fit.differences))
        });
    let related = compared.filter(|(_, _, differences)| is_related(differences, live));
    let (_, class, differences) = related.min_by_key(|(distance, ..)| *distance)?;
    let fields = differences.into_iter().map(|c| (c.kind(), c.pointer));
    Some((class, MissCause::Differs(fields.collect())))
}

fn weight(change: &TreeChange) -> usize {
    match (locate(&change.pointer).0, change.texts()) {
        ("method" | "operation", _) => 1000,
        ("host", _) => 20,
        ("path", Some((old, new))) => {
            let [old, new] = [old, new].map(|path| path.split('/').collect::<HashSet<_>>());
            10 * old.symmetric_difference(&new).count().max(1)
        }
        _ => 1,
    }
}

/// Another operation, or another method on another path, explains nothing.
fn is_related(differences: &[TreeChange], live: &Call) -> bool {
    let differs = |part| differences.iter().any(|c| locate(&c.pointer).0 == part);
    let elsewhere = differs("path") && (differs("method") || differs("host"));
    !differs("operation") && (!elsewhere || !live.part("operation").is_empty())
}

/// One line for the error that the provider shows. It holds no value, as one may be a secret.
pub fn message(miss: Option<&Miss>) -> String {
    let detail = match miss.and_then(|miss| miss.nearest.as_ref()) {
        None | Some((_, MissCause::Retried | MissCause::Added { .. })) => String::new(),
        Some((id, MissCause::Unanswered)) => {
            format!("; the recording ends before {id} was answered")
        }
        Some((id, MissCause::BodyNotKept)) => format!("; the response body of {id} was not kept"),
        Some((id, MissCause::Differs(fields))) => {
            let names = fields.iter().take(5).map(|(_, pointer)| {
                let (part, within) = locate(pointer);
                format!("{part} {within}").trim_end().to_owned()
            });
            let names = names.collect::<Vec<_>>().join(", ");
            format!("; the nearest request, {id}, differs in {names}")
        }
    };
    format!("tfwire replay has no recorded answer{detail}")
}
