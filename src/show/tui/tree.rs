//! The rows of the resources: units and modules, and what shows of each.

use foldhash::HashMap;

use super::list::ListItem;
use crate::show::overview::Overview;

/// So few resources fit on any screen, so nothing starts folded.
const FEW: usize = 12;

#[derive(Default)]
pub struct Folds {
    /// The groups that the user has opened or closed, by prefix. Any other shows what needs attention.
    chosen: HashMap<String, bool>,
    /// The label of the row that the user is on, which must not fold away when its resource is done.
    pub kept: Option<String>,
}

impl Folds {
    pub fn set(&mut self, prefix: &str, is_open: bool) {
        self.chosen.insert(prefix.to_owned(), is_open);
    }

    /// `resources` are indexes of activities, the most urgent first.
    pub fn rows(
        &self,
        resources: &[usize],
        overview: &Overview,
        is_filtered: bool,
    ) -> Vec<ListItem> {
        let mut children = HashMap::<_, Vec<_>>::default();
        for &index in resources {
            let activity = &overview.activities[index];
            let (mut item, mut parent) = (ListItem::Entry(index), activity.group);
            // A group takes the place and the urgency of its first member.
            loop {
                let siblings = children.entry(parent).or_default();
                siblings.push((item, activity.needs_attention()));
                let Some(group) = parent.filter(|_| siblings.len() == 1) else {
                    break;
                };
                (item, parent) = (ListItem::Group(group), overview.groups[group].parent);
            }
        }
        for siblings in children.values_mut() {
            siblings.sort_by_key(|(item, is_urgent)| {
                (!is_urgent, !is_urgent && matches!(item, ListItem::Entry(_)))
            });
        }

        let starts_open = is_filtered || resources.len() <= FEW;
        let kept = self.kept.as_deref().unwrap_or_default();
        let is_kept = |item: ListItem| match item {
            ListItem::Entry(index) => overview.activities[index].label == kept,
            ListItem::Group(index) => kept.starts_with(&overview.groups[index].prefix),
        };
        let mut pending = children.remove(&None).unwrap_or_default();
        pending.reverse();
        let mut rows = Vec::new();
        while let Some((item, _)) = pending.pop() {
            rows.push(item);
            if let ListItem::Group(group) = item {
                let choice = self.chosen.get(&overview.groups[group].prefix).copied();
                let own = children.remove(&Some(group)).unwrap_or_default();
                let shown = own.into_iter().rev();
                pending.extend(shown.filter(|(item, is_urgent)| {
                    choice.unwrap_or(starts_open || *is_urgent || is_kept(*item))
                }));
            }
        }
        rows
    }
}

/// The group that a row stands in.
pub fn parent(item: ListItem, overview: &Overview) -> Option<usize> {
    match item {
        ListItem::Entry(index) => overview.activities.get(index)?.group,
        ListItem::Group(index) => overview.groups[index].parent,
    }
}

/// Whether every resource and module that stands directly in the group has a row.
pub fn is_unfolded(group: usize, rows: &[ListItem], overview: &Overview) -> bool {
    let shown = rows
        .iter()
        .filter(|row| parent(**row, overview) == Some(group));
    let resources = overview
        .members(&overview.groups[group])
        .filter(|own| own.group == Some(group));
    let modules = overview
        .groups
        .iter()
        .filter(|own| own.parent == Some(group));
    shown.count() == resources.count() + modules.count()
}
