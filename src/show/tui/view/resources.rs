//! The rows of the resources, and of their units and modules.

use std::ops::Range;

use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{mark, span};
use crate::show::document::{self, CheckedRun, Tone, state_tone, summary, text};
use crate::show::overview::{Activity, Overview};
use crate::show::tui::list::{List, ListItem};
use crate::show::tui::tree;

/// The columns of a duration, with the space before it.
pub const TOOK: usize = 8;
/// From this many columns, a state names its action.
const ROOMY: usize = 110;
/// A reason in fewer columns says too little.
const LEAST_REASON: usize = 12;

/// The widths of the columns after a row's mark.
struct ResourceColumns {
    name: usize,
    state: usize,
    reason: usize,
    names_action: bool,
}

pub fn lines(
    list: &List,
    window: Range<usize>,
    width: usize,
    run: CheckedRun,
) -> Vec<Line<'static>> {
    let overview = run.overview;
    // Where its rows are ordered by duration, the list has no groups.
    let name = |index: usize, room: usize| {
        let activity = &overview.activities[index];
        if list.slowest_first {
            return text::keep_end(&activity.label, room);
        }
        let indent = indent(ListItem::Entry(index), overview);
        let name = text::keep_end(
            overview.name_in_group(activity),
            room.saturating_sub(indent.len()),
        );
        indent + &name
    };
    let names_action = width >= ROOMY || overview.groups.is_empty();
    let (mut widest_name, mut widest_state, mut has_reason) = (0, 0, false);
    for item in &list.items {
        if let ListItem::Entry(index) = *item {
            let activity = &overview.activities[index];
            widest_name = widest_name.max(name(index, usize::MAX).width());
            widest_state = widest_state.max(state(activity, names_action).len());
            has_reason |= document::reason(activity, run.report).is_some();
        }
    }
    let room = width.saturating_sub(2 + widest_state + TOOK);
    let most = if has_reason {
        (room * 3 / 5).max(40).min(room)
    } else {
        room
    };
    let columns = ResourceColumns {
        name: widest_name.min(most),
        state: widest_state,
        reason: (room - widest_name.min(most)).saturating_sub(2),
        names_action,
    };
    let lines = list.items[window].iter().map(|item| match *item {
        ListItem::Entry(index) => resource(
            &overview.activities[index],
            name(index, columns.name),
            &columns,
            run,
        ),
        ListItem::Group(index) => group(index, list, width, overview),
    });
    lines.collect()
}

fn indent(item: ListItem, overview: &Overview) -> String {
    let parents = std::iter::successors(tree::parent(item, overview), |at| {
        overview.groups[*at].parent
    });
    "  ".repeat(parents.count())
}

fn state(activity: &Activity, names_action: bool) -> String {
    match names_action {
        true => format!("  {}", activity.state.name()),
        false => format!("  {}", activity.state.short_name()),
    }
}

fn resource(
    activity: &Activity,
    name: String,
    columns: &ResourceColumns,
    run: CheckedRun,
) -> Line<'static> {
    let (tone, remark) = match document::reason(activity, run.report) {
        _ if columns.reason < LEAST_REASON => (Tone::Plain, String::new()),
        Some(reason) if activity.is_stalled => (Tone::Caution, reason.to_owned()),
        Some(reason) => (Tone::Plain, reason.to_owned()),
        None => (
            Tone::Faint,
            text::count(activity.exchanges.len(), "exchange"),
        ),
    };
    Line::from(vec![
        mark(activity.severity),
        span(Tone::Plain, format!(" {}", text::pad(name, columns.name))),
        span(
            state_tone(activity.state),
            text::pad(state(activity, columns.names_action), columns.state),
        ),
        span(Tone::Plain, took(activity)),
        span(
            tone,
            format!("  {}", text::keep_start(&remark, columns.reason)),
        ),
    ])
}

fn group(index: usize, list: &List, width: usize, overview: &Overview) -> Line<'static> {
    let group = &overview.groups[index];
    let sign = if tree::is_unfolded(index, &list.items, overview) {
        '-'
    } else {
        '+'
    };
    let indent = indent(ListItem::Group(index), overview);
    let name = format!(" {indent}{sign} {}", text::keep_end(&group.name, width / 2));
    let states = summary::states(overview.members(group));
    let states = text::keep_start(&states, width.saturating_sub(name.width() + 3));
    Line::from(vec![
        mark(overview.members(group).filter_map(|own| own.severity).max()),
        span(Tone::Strong, name),
        span(Tone::Faint, format!("  {states}")),
    ])
}

pub fn took(activity: &Activity) -> String {
    let took = activity.start().map(|_| text::duration(activity.took));
    format!("{:>TOOK$}", took.unwrap_or_default())
}
