//! The fields of one tree, and those among them that differ only in their row.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde_json::Value;

use super::flatten::Flattener;
use super::{Field, Origin, Row};
use crate::wire::value::Fingerprint;

#[derive(Debug, Default)]
pub struct Fields {
    all: Vec<Field>,
    columns: Vec<ColumnData>,
    /// The lists that have a second item anywhere. Terraform writes a single block as a list too.
    repeated: HashSet<Fingerprint>,
}

#[derive(Debug, Default)]
struct ColumnData {
    cells: Vec<usize>,
    merged: OnceCell<Field>,
    gathered: OnceCell<Vec<Field>>,
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    fields: &'a Fields,
    data: &'a ColumnData,
}

impl Deref for Fields {
    type Target = [Field];

    fn deref(&self) -> &[Field] {
        &self.all
    }
}

impl Fields {
    pub fn of(tree: &Value) -> Self {
        let mut flattener = Flattener::default();
        flattener.add_tree(tree, "");
        flattener.finish()
    }

    pub fn new(all: Vec<Field>) -> Self {
        let (mut columns, mut by_id) = (Vec::<ColumnData>::new(), HashMap::default());
        let mut repeated = HashSet::default();
        for (index, field) in all.iter().enumerate() {
            // The parts of a URL share a name, and are no column.
            let column = match field.origin {
                Origin::Nameless => columns.len(),
                _ => *by_id.entry(field.column()).or_insert(columns.len()),
            };
            if column == columns.len() {
                columns.push(ColumnData::default());
            }
            columns[column].cells.push(index);
            repeated.extend(
                field
                    .rows()
                    .filter(|row| row.index > 0)
                    .map(|row| row.list_id()),
            );
        }
        Self {
            all,
            columns,
            repeated,
        }
    }

    pub fn columns(&self) -> Vec<Column<'_>> {
        self.columns
            .iter()
            .map(|data| Column { fields: self, data })
            .collect()
    }

    /// The rows of a field that tell it from others in its column, the innermost first.
    pub fn repeats<'f>(&'f self, field: &'f Field) -> impl Iterator<Item = &'f Rc<Row>> {
        field
            .rows()
            .filter(|row| self.repeated.contains(&row.list_id()))
    }
}

impl<'a> Column<'a> {
    /// Each field with its index among all the fields.
    pub fn cells(self) -> impl Iterator<Item = (usize, &'a Field)> + Clone {
        self.data
            .cells
            .iter()
            .map(move |&index| (index, &self.fields[index]))
    }

    pub fn first(self) -> &'a Field {
        &self.fields[self.data.cells[0]]
    }

    /// All its values as one field, by which the column's partner is searched for.
    pub fn merged(self) -> &'a Field {
        if self.data.cells.len() == 1 {
            return self.first();
        }
        self.data.merged.get_or_init(|| {
            let items = self.cells().flat_map(|(_, cell)| cell.items());
            Field {
                value: items.filter(|item| !item.is_null()).cloned().collect(),
                ..self.first().clone()
            }
        })
    }

    /// The values of each list of rows as a list of scalars: `[{"id": 1}, {"id": 2}]` as `[1, 2]`.
    pub fn gathered(self) -> &'a [Field] {
        self.data.gathered.get_or_init(|| {
            let mut lists = IndexMap::<_, Vec<&Field>>::new();
            for (_, cell) in self.cells() {
                let outer = cell.rows().nth(1).map(Rc::as_ptr);
                lists.entry(outer).or_default().push(cell);
            }
            let gather = |cells: Vec<&Field>| Field {
                value: cells
                    .iter()
                    .flat_map(|cell| cell.items())
                    .cloned()
                    .collect(),
                row: cells[0].rows().nth(1).cloned(),
                ..cells[0].clone()
            };
            lists.into_values().map(gather).collect()
        })
    }
}

impl<'a> IntoIterator for &'a Fields {
    type Item = &'a Field;
    type IntoIter = std::slice::Iter<'a, Field>;

    fn into_iter(self) -> Self::IntoIter {
        self.all.iter()
    }
}
