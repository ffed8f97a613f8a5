//! The results of masking short values. Most headers and attributes come again and again.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

use super::Redactor;
use crate::model::resource::{Shared, Values};
use crate::wire::body::edit::Kind;

const MAX_VALUES: usize = 1024;
const MAX_LENGTH: usize = 256;
const MAX_STEPS: usize = 64;

/// It holds only while nothing is learned.
#[derive(Clone, Default)]
pub struct Memo {
    revision: usize,
    hasher: foldhash::quality::RandomState,
    masked: HashMap<u64, Option<Vec<u8>>>,
    /// The steps in which there was nothing to mask.
    plain_steps: Vec<Shared<Values>>,
}

/// Where a value stands, as far as masking depends on that.
#[derive(Hash)]
pub enum Place<'a> {
    Header(&'a str),
    Field(&'a str, Kind),
}

impl Redactor {
    /// What `mask` makes of the value, from memory if nothing has been learned since it last ran.
    pub(super) fn memoized(
        &mut self,
        place: Place,
        value: &[u8],
        mask: impl FnOnce(&mut Self) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        if value.len() > MAX_LENGTH {
            return mask(self);
        }
        let setting = (self.is_marked_by_terraform, self.nesting);
        let key = self.memo.hasher.hash_one((place, value, setting));
        if let Some(masked) = self.current_memo().masked.get(&key) {
            return masked.clone();
        }
        let revision = self.revision();
        let masked = mask(self);
        if self.revision() == revision {
            if self.memo.masked.len() == MAX_VALUES {
                self.memo.masked.clear();
            }
            self.memo.masked.insert(key, masked.clone());
        }
        masked
    }

    pub(super) fn is_known_plain(&mut self, step: &Shared<Values>) -> bool {
        let mut known = self.current_memo().plain_steps.iter();
        known.any(|plain| plain.is_same(step))
    }

    pub(super) fn note_plain(&mut self, step: &Shared<Values>) {
        let known = &mut self.current_memo().plain_steps;
        if known.len() == MAX_STEPS {
            known.remove(0);
        }
        known.push(step.clone());
    }

    /// Rises whenever a value may be masked in another way than before.
    pub(super) fn revision(&self) -> usize {
        self.secrets.revision() + self.extra.names.len() + self.extra.patterns.len()
    }

    fn current_memo(&mut self) -> &mut Memo {
        let revision = self.revision();
        if std::mem::replace(&mut self.memo.revision, revision) != revision {
            self.memo.masked.clear();
            self.memo.plain_steps.clear();
        }
        &mut self.memo
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::event::Event;
    use crate::model::exchange::{Payload, Request};
    use crate::model::resource::ResourceChange;
    use crate::model::sensitive::Sensitive;
    use crate::wire::body::tests::seeded;

    const NAMES: [&str; 4] = ["host", "note", "password", "x7Kq2mVp9sLw4Tz8"];
    const TEXTS: [&str; 5] = [
        "db",
        "x7Kq2mVp9sLw4Tz8",
        "at x7Kq2mVp9sLw4Tz8",
        r#"{"note":"db"}"#,
        r#"{"host":"db"}"#,
    ];

    fn call(step: Shared<Values>) -> Event {
        Event::Call(Box::new(ResourceChange {
            prior: step,
            ..ResourceChange::default()
        }))
    }

    /// One of the ways to show a redactor a value, or to teach it one.
    fn show(redactor: &mut Redactor, way: u8, name: &str, text: &str) -> Option<Event> {
        let step = |sensitive: &[String]| {
            let step = json!({"value": {name: text}, "sensitive": sensitive});
            serde_json::from_value(step).unwrap()
        };
        let mut event = match way {
            0..4 => Event::Request(Request {
                headers: [(name, text)].into_iter().collect(),
                body: Payload::whole(json!({name: text}).to_string()),
                ..Request::default()
            }),
            4..8 => call(step(&[])),
            8 => call(step(&[format!("/{name}")])),
            9 => {
                redactor.learn(Sensitive {
                    values: vec![text.into()],
                    ..Sensitive::default()
                });
                return None;
            }
            _ => {
                redactor.add_name(name);
                return None;
            }
        };
        redactor.mask(&mut event);
        Some(event)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_changes_no_result(
            shown in prop::collection::vec((0..11_u8, 0..NAMES.len(), 0..TEXTS.len()), 0..60)
        ) {
            let (mut with, mut without) = (Redactor::default(), Redactor::default());
            for (way, name, text) in shown {
                without.memo = Memo::default();
                let [masked, expected] = [&mut with, &mut without]
                    .map(|redactor| show(redactor, way, NAMES[name], TEXTS[text]));
                prop_assert_eq!(masked, expected);
            }
        }
    }
}
