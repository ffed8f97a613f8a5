//! All that must not change a verdict: names, values, neighbours, blocks, a mark and the format.

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Map, Value, json};

use super::bodies::{BodyStyle, Style};
use super::{Held, Run};
use crate::model::resource::Values;

pub const ID: &str = "pool-4711";

const NAMES: [&str; 12] = [
    "visibility",
    "policy",
    "ttl",
    "mode",
    "version",
    "state",
    "parameters",
    "max_size",
    "backup_window",
    "tier",
    "source",
    "timeout",
];
/// Some are the plural of a name above, or share a word with one.
const NEIGHBOURS: [&str; 9] = [
    "policies",
    "min_size",
    "backup_day",
    "description",
    "zone",
    "max_ttl",
    "sources",
    "weight",
    "owner",
];

/// Two values of one kind, either of which may be the wanted one.
fn value_pairs() -> Vec<[Value; 2]> {
    let pairs = json!([
        [true, false],
        [5, 7],
        [22, 443],
        [30, 0],
        [0.5, 0.25],
        ["private", "public"],
        ["hidden", "listed"],
        ["1h", "24h"],
        ["2h", "45m"],
        ["10.0.0.0/8", "0.0.0.0/0"],
        ["logging", "billing"],
        ["eu-west-1a", "us-east-2b"],
        ["Front of the shop", "Kept for audits"],
        ["1Gi", "512Mi"],
        [["read", "list"], ["write", "admin"]],
    ]);
    serde_json::from_value(pairs).unwrap()
}

#[derive(Clone, Debug)]
pub struct TestedSetting {
    name: &'static str,
    wanted: Value,
    other: Value,
    neighbours: Vec<(&'static str, Value)>,
    /// How many `rule` blocks there are, and which of them has the attribute. With none, it is at the top.
    blocks: usize,
    block: usize,
    is_sensitive: bool,
    format: BodyStyle,
    style: Style,
}

pub fn any() -> impl Strategy<Value = TestedSetting> {
    let neighbour_values = json!([
        true,
        false,
        3,
        9000,
        "blue",
        "north-2",
        "15m",
        ["a.test", "b.test"]
    ]);
    let neighbours = (
        subsequence(&NEIGHBOURS[..], 0..5),
        prop::collection::vec(select(neighbour_values.as_array().unwrap().clone()), 5),
    );
    let attribute = (
        select(&NAMES[..]),
        select(value_pairs()),
        prop::bool::ANY,
        prop::bool::weighted(0.25),
    );
    let place = (
        select(&[0, 0, 1, 2, 3, 6][..]),
        prop::arbitrary::any::<Index>(),
    );
    let wire = (select(&BodyStyle::ALL[..]), select(&Style::ALL[..]));
    (attribute, neighbours, place, wire).prop_map(
        |(
            (name, mut pair, is_swapped, is_sensitive),
            (names, values),
            (blocks, index),
            (format, style),
        )| {
            pair.rotate_left(is_swapped.into());
            let [wanted, other] = pair;
            let neighbours = names.into_iter().zip(values).collect();
            TestedSetting {
                name,
                wanted,
                other,
                neighbours,
                blocks,
                block: index.index(blocks.max(1)),
                is_sensitive,
                format,
                style,
            }
        },
    )
}

impl TestedSetting {
    pub fn path(&self) -> String {
        match self.blocks {
            0 => self.name.to_owned(),
            _ => format!("rule.{}.{}", self.block, self.name),
        }
    }

    pub fn can_be_cleared(&self) -> bool {
        !crate::wire::value::is_zero(&self.other)
    }

    pub fn is_scalar(&self) -> bool {
        !self.wanted.is_array()
    }

    pub fn can_be_crossed(&self) -> bool {
        self.blocks > 1
    }

    /// The resource's arguments. The other blocks all have the `other` value.
    pub fn values(&self, held: Held) -> Value {
        let own = |index: usize| {
            let value = match held {
                Held::Crossed if index == (self.block + 1) % self.blocks => Some(&self.wanted),
                _ if index != self.block => Some(&self.other),
                Held::Wanted => Some(&self.wanted),
                Held::Other | Held::Crossed => Some(&self.other),
                Held::Nothing => None,
            };
            let all = self
                .neighbours
                .iter()
                .cloned()
                .chain(value.map(|value| (self.name, value.clone())));
            Map::from_iter(all.map(|(name, value)| (name.to_owned(), value)))
        };
        let block = |index: usize| {
            let mut block = Map::from_iter([(
                "label".to_owned(),
                json!(format!("entry-{}", char::from(b'a' + index as u8))),
            )]);
            block.extend(own(index));
            Value::from(block)
        };
        let mut values = match self.blocks {
            0 => own(0).into(),
            count => json!({"rule": Value::from_iter((0..count).map(block))}),
        };
        values["name"] = "shop-front".into();
        values
    }

    pub fn state(&self, held: Held) -> Value {
        let mut state = self.values(held);
        state["id"] = ID.into();
        state
    }

    /// Marks the attribute, and writes the run's JSON bodies in the API's format and style.
    pub fn dress(&self, mut run: Run) -> Run {
        let marks = self
            .is_sensitive
            .then(|| format!("/{}", self.path().replace('.', "/")));
        for change in &mut run.changes {
            for step in [
                &mut change.configured,
                &mut change.prior,
                &mut change.planned,
                &mut change.new,
            ] {
                *step = Values {
                    sensitive: marks.iter().cloned().collect(),
                    ..(**step).clone()
                }
                .into();
            }
        }
        for exchange in &mut run.exchanges {
            self.format.rewrite(exchange, self.style);
        }
        Run::new(run.exchanges, run.changes)
    }
}
