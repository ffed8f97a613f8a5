//! Finds each field's partner within paired columns, by aligning the rows as wholes.
//!
//! Rows with equal values go together, wherever they stand. The rest go by how many values they
//! share. So `(22, A), (443, B)` against `(22, B), (443, A)` has two changed values, and against
//! `(443, B), (22, A)` none.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use crate::diagnosis::fields::{Column, Field, Fields, Row};
use crate::wire::value::{self, Fingerprint, fingerprint, text_fingerprint};

/// A value that more rows have than this does not tell which of them is meant.
const CROWD: usize = 64;

/// A row by its address. `None` is the one row of a tree in which that list does not repeat.
type RowId = Option<*const Row>;
/// A repeated list on the left, and the one on the right that holds the partners of its fields.
type Lists = [Option<Fingerprint>; 2];

/// Whether a row's list is a set, whose order means nothing.
pub type IsSet<'a> = &'a dyn Fn(&Row) -> bool;

#[derive(Clone, Copy)]
pub struct Partner<'r> {
    pub field: &'r Field,
    /// Its index among the fields on the right, unless it is gathered from several.
    pub index: Option<usize>,
    /// The index of the pair of columns.
    pub pair: usize,
}

struct Cell<'f> {
    index: Option<usize>,
    field: &'f Field,
    /// Its repeated rows, the innermost first.
    rows: Vec<&'f Rc<Row>>,
}

impl<'f> Cell<'f> {
    fn new(fields: &'f Fields, index: Option<usize>, field: &'f Field) -> Self {
        Self {
            index,
            field,
            rows: fields.repeats(field).collect(),
        }
    }

    fn row(&self, depth: usize) -> RowId {
        self.rows.get(depth).map(|row| Rc::as_ptr(row))
    }

    fn list(&self, depth: usize) -> Option<Fingerprint> {
        self.rows.get(depth).map(|row| row.list_id())
    }
}

/// The rows of two lists, each with the row that it stands in.
#[derive(Default)]
struct Group {
    rows: [IndexMap<RowId, RowId>; 2],
    outer: Option<Lists>,
    /// How many repeated lists are around it on both sides.
    depth: usize,
    is_set: bool,
}

/// The values in each row, each with the number of its pair of columns.
type Contents = HashMap<RowId, IndexSet<(usize, Fingerprint)>>;

/// The partner of each field on the left. `pairs` has a column of each side.
pub fn align<'r>(
    left: &Fields,
    right: &'r Fields,
    pairs: &[(Column, Column<'r>)],
    is_set: IsSet,
) -> Vec<Option<Partner<'r>>> {
    let cells = Vec::from_iter(pairs.iter().map(|&(a, b)| cells(left, a, right, b)));
    let rows = align_rows(&cells, is_set);
    let mut partners = vec![None; left.len()];
    for (pair, (own, others)) in cells.iter().enumerate() {
        let mut by_row = HashMap::<_, VecDeque<_>>::default();
        for other in others {
            by_row.entry(other.row(0)).or_default().push_back(other);
        }
        for cell in own {
            let lists = [cell.list(0), others[0].list(0)];
            let row = match lists {
                [None, None] => Some(&None),
                _ => rows.get(&lists).and_then(|rows| rows.get(&cell.row(0))),
            };
            let other = row.and_then(|row| by_row.get_mut(row)?.pop_front());
            if let Some((index, other)) = cell.index.zip(other) {
                partners[index] = Some(Partner {
                    field: other.field,
                    index: other.index,
                    pair,
                });
            }
        }
    }
    partners
}

/// A list of scalars is held against the same field of all the items of a list of objects.
fn cells<'l, 'r>(
    left: &'l Fields,
    a: Column<'l>,
    right: &'r Fields,
    b: Column<'r>,
) -> (Vec<Cell<'l>>, Vec<Cell<'r>>) {
    let own = Vec::from_iter(
        a.cells()
            .map(|(index, field)| Cell::new(left, Some(index), field)),
    );
    let is_scalar_in_row =
        |field: &Field| !field.is_list() && !field.is_blank() && field.row.is_some();
    let is_spread = own.iter().any(|cell| cell.field.is_list())
        && b.cells().all(|(_, field)| is_scalar_in_row(field))
        && right.repeats(b.first()).count() > own[0].rows.len();
    let others = match is_spread {
        true => Vec::from_iter(
            b.gathered()
                .iter()
                .map(|field| Cell::new(right, None, field)),
        ),
        false => Vec::from_iter(
            b.cells()
                .map(|(index, field)| Cell::new(right, Some(index), field)),
        ),
    };
    (own, others)
}

fn align_rows(
    cells: &[(Vec<Cell>, Vec<Cell>)],
    is_set: IsSet,
) -> HashMap<Lists, HashMap<RowId, RowId>> {
    let mut groups = groups(cells, is_set);
    let mut aligned = HashMap::<Lists, HashMap<RowId, RowId>>::default();
    if groups.is_empty() {
        return aligned;
    }
    let contents = [
        contents(cells.iter().map(|(own, _)| &own[..])),
        contents(cells.iter().map(|(_, others)| &others[..])),
    ];
    groups.sort_by(|_, a, _, b| a.depth.cmp(&b.depth));
    for (lists, group) in groups {
        // A row's partner is within the partner of the row around it.
        let outer = group.outer.and_then(|outer| aligned.get(&outer));
        let mut within = IndexMap::<_, [Vec<RowId>; 2]>::new();
        for (row, around) in &group.rows[0] {
            if let Some(around) = outer.map_or(Some(&None), |outer| outer.get(around)) {
                within.entry(*around).or_default()[0].push(*row);
            }
        }
        for (row, around) in &group.rows[1] {
            within.entry(outer.and(*around)).or_default()[1].push(*row);
        }
        let matches = within
            .values()
            .flat_map(|rows| match_rows(rows, &contents, group.is_set));
        let matches = matches.collect();
        aligned.insert(lists, matches);
    }
    aligned
}

fn groups(cells: &[(Vec<Cell>, Vec<Cell>)], is_set: IsSet) -> IndexMap<Lists, Group> {
    let mut groups = IndexMap::<Lists, Group>::new();
    for (own, others) in cells {
        let (a, b) = (&own[0], &others[0]);
        let shared = a.rows.len().min(b.rows.len());
        let levels = shared.max(usize::from(!a.rows.is_empty() || !b.rows.is_empty()));
        for level in 0..levels {
            let group = groups
                .entry([a.list(level), b.list(level)])
                .or_insert_with(|| Group {
                    outer: (level + 1 < shared).then(|| [a.list(level + 1), b.list(level + 1)]),
                    depth: levels - level - 1,
                    is_set: a.rows.get(level).is_some_and(|row| is_set(row)),
                    ..Group::default()
                });
            group.rows[0].extend(
                own.iter()
                    .map(|cell| (cell.row(level), cell.row(level + 1))),
            );
            group.rows[1].extend(
                others
                    .iter()
                    .map(|cell| (cell.row(level), cell.row(level + 1))),
            );
        }
    }
    groups
}

fn contents<'c>(columns: impl Iterator<Item = &'c [Cell<'c>]>) -> Contents {
    let mut contents = Contents::default();
    for (pair, cells) in columns.enumerate() {
        for cell in cells {
            // An API may leave a zero out.
            for item in cell
                .field
                .items()
                .iter()
                .filter(|item| !value::is_zero(item))
            {
                let key = (pair, text_fingerprint(&value::text(item)));
                for depth in 0..=cell.rows.len() {
                    contents.entry(cell.row(depth)).or_default().insert(key);
                }
            }
        }
    }
    contents
}

fn match_rows(
    rows: &[Vec<RowId>; 2],
    contents: &[Contents; 2],
    is_set: bool,
) -> Vec<(RowId, RowId)> {
    let values =
        |side: usize, index: usize| contents[side].get(&rows[side][index]).into_iter().flatten();
    let whole = |side, index| Fingerprint::of_set(values(side, index).map(fingerprint));
    let mut matched = IndexMap::new();
    let mut equals = HashMap::<_, VecDeque<usize>>::default();
    for right in 0..rows[1].len() {
        equals.entry(whole(1, right)).or_default().push_back(right);
    }
    for left in 0..rows[0].len() {
        let equal = equals
            .get_mut(&whole(0, left))
            .and_then(VecDeque::pop_front);
        matched.extend(equal.map(|right| (left, right)));
    }

    let mut taken = HashSet::from_iter(matched.values().copied());
    let open = |side: usize, is_open: &dyn Fn(&usize) -> bool| {
        Vec::from_iter(
            (0..rows[side].len())
                .filter(is_open)
                .map(|index| (index, values(side, index))),
        )
    };
    let mut likeness = shared_columns(
        open(0, &|left| !matched.contains_key(left)),
        open(1, &|right| !taken.contains(right)),
    );
    // Of equally alike rows, a list takes the nearest. A set has no order, so its first column decides.
    likeness.sort_by_cached_key(|&(left, right), shared| {
        (
            Reverse(shared.len()),
            if is_set {
                shared[0]
            } else {
                left.abs_diff(right)
            },
        )
    });
    for &(left, right) in likeness.keys() {
        if !matched.contains_key(&left) && taken.insert(right) {
            matched.insert(left, right);
        }
    }

    if rows[0].len() == rows[1].len() {
        let open = Vec::from_iter((0..rows[0].len()).filter(|left| !matched.contains_key(left)));
        matched.extend(
            open.into_iter()
                .zip((0..rows[1].len()).filter(|right| !taken.contains(right))),
        );
    }
    matched
        .into_iter()
        .map(|(left, right)| (rows[0][left], rows[1][right]))
        .collect()
}

/// For a row on the left and one on the right: the columns in which they share a value.
fn shared_columns<'v, V: Iterator<Item = &'v (usize, Fingerprint)>>(
    left: Vec<(usize, V)>,
    right: Vec<(usize, V)>,
) -> IndexMap<(usize, usize), IndexSet<usize>> {
    let mut holders = HashMap::<_, Vec<usize>>::default();
    for (row, values) in right {
        values.for_each(|key| holders.entry(key).or_default().push(row));
    }
    let mut shared = IndexMap::<_, IndexSet<usize>>::new();
    for (row, values) in left {
        for key in values {
            let others = holders.get(key).filter(|all| all.len() <= CROWD);
            for &other in others.into_iter().flatten() {
                shared.entry((row, other)).or_default().insert(key.0);
            }
        }
    }
    shared
}

/// For two states of one resource, whose columns go together by their exact names.
pub fn align_states<'r>(
    left: &Fields,
    right: &'r Fields,
    is_set: IsSet,
) -> Vec<Option<Partner<'r>>> {
    let by_id = HashMap::from_iter(
        right
            .columns()
            .into_iter()
            .map(|own| (own.first().column(), own)),
    );
    let columns = left.columns().into_iter();
    let pairs = columns.filter_map(|own| Some((own, *by_id.get(&own.first().column())?)));
    align(left, right, &Vec::from_iter(pairs), is_set)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Each field that has no partner or another value than its partner, by its pointer.
    fn changed(before: Value, after: Value) -> Vec<String> {
        let [left, right] = [before, after].map(|rule| Fields::of(&json!({"rule": rule})));
        let each = left.iter().zip(align_states(&left, &right, &|_| false));
        let changed =
            each.filter(|(own, other)| other.is_none_or(|other| other.field.value != own.value));
        changed.map(|(own, _)| own.pointer.to_string()).collect()
    }

    #[test]
    fn blocks_may_move_but_their_values_may_not_cross() {
        let rule = |port, cidr| json!({"port": port, "cidr": cidr});
        let rules = || json!([rule(22, "a"), rule(443, "b")]);
        assert_eq!(
            changed(rules(), json!([rule(443, "b"), rule(22, "a")])),
            [""; 0]
        );
        assert_eq!(
            changed(rules(), json!([rule(22, "b"), rule(443, "a")])),
            ["/rule/0/cidr", "/rule/1/cidr"]
        );
        assert_eq!(
            changed(rules(), json!([rule(443, "b")])),
            ["/rule/0/port", "/rule/0/cidr"]
        );
    }

    #[test]
    fn an_inner_block_stays_within_its_outer_one() {
        let rule = |name, a, b| json!({"name": name, "zone": name, "kind": name, "to": [{"port": a}, {"port": b}]});
        let before = json!([rule("x", 1, 2), rule("y", 3, 4)]);
        let after = json!([rule("y", 1, 4), rule("x", 2, 3)]);
        assert_eq!(
            changed(before, after),
            ["/rule/0/to/0/port", "/rule/1/to/0/port"]
        );
    }
}
