//! The bodies of the exchanges about one resource or object.

use std::cell::OnceCell;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Link;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::model::exchange::ExchangeId;
use crate::wire::value;

#[derive(Default)]
pub struct ResourceTraffic<'a> {
    /// The requests that changed something or were refused for good, oldest first.
    pub writes: Vec<Message<'a>>,
    /// The responses to those that succeeded.
    pub echoes: Vec<Message<'a>>,
    /// The last answer to each kind of read since the first write, oldest first.
    pub reads: Vec<Message<'a>>,
    /// The same before the first write.
    pub earlier: Vec<Message<'a>>,
    /// Everything that was sent is known, so a value that is not in `writes` was never sent.
    pub whole: bool,
    /// Every name and value in `writes`, in lower case.
    sent_texts: OnceCell<String>,
}

impl<'a> ResourceTraffic<'a> {
    pub fn answers(&self) -> impl Iterator<Item = &Message<'a>> + Clone {
        self.reads.iter().chain(&self.echoes).chain(&self.earlier)
    }

    /// The writes that set values, as opposed to those that take some away.
    pub fn settings(&self) -> impl DoubleEndedIterator<Item = &Message<'a>> + Clone {
        self.writes.iter().filter(|write| !write.digest.removes)
    }

    /// Whether the requests have the distinctive value anywhere: as a name, as a part of a text or
    /// in base64.
    pub fn mentions(&self, field: &Field) -> bool {
        let mut items = field
            .items()
            .iter()
            .filter(|item| value::is_distinctive(item));
        field.is_distinctive() && items.all(|item| self.mentions_item(item))
    }

    pub fn mentions_item(&self, item: &Value) -> bool {
        let texts = self.sent_texts.get_or_init(|| {
            let fields = self.writes.iter().flat_map(|write| write.fields.iter());
            let texts = fields.flat_map(|field| {
                let names = field
                    .path
                    .ancestry()
                    .map(|path| path.name.text.as_str().into());
                field.items().iter().map(value::text).chain(names)
            });
            Vec::from_iter(texts).join("\n").to_lowercase()
        });
        let text = value::text(item);
        [
            text.to_lowercase(),
            BASE64_STANDARD.encode(&*text).to_lowercase(),
        ]
        .iter()
        .any(|form| texts.contains(form))
    }

    /// The request in which a value belonged: one that was refused, or else the one to where it is
    /// read, or else the largest.
    pub fn likeliest_write(&self, returned: Option<Link>) -> Option<&Message<'a>> {
        let read_at = returned.and_then(|link| link.message.digest.place);
        self.settings().max_by_key(|write| {
            let is_read_there = read_at.is_some() && write.digest.place == read_at;
            (!write.digest.succeeded(), is_read_there, write.fields.len())
        })
    }

    pub fn write(&self, exchange: ExchangeId) -> Option<&Message<'a>> {
        self.writes.iter().find(|write| write.digest.id == exchange)
    }
}
