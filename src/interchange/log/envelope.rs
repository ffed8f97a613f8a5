//! Terraform's own framing of a log, in text and in JSON, around what providers wrote.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{Pattern, pattern};
use crate::exchange::Timestamp;

/// Pasted lines may have a CI system's prefix before the time.
static RECORD: Pattern = pattern!(
    r"^.{0,60}?([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9:.]{8,18})(Z|[+-][0-9:]{4,5})? \[[A-Z]{4,5}\] +(?:(?:provider|plugin)\.([^\s:]+)(?:: ?|$))?"
);
/// How a provider's own logger starts an entry that then takes several records.
static INNER: Pattern =
    pattern!(r"^(?:[0-9/]{10} [0-9:]{8} )?\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\] ");
/// Starts an entry where there is no framing to say so, as in a pasted fragment.
static OPENING: Pattern = pattern!(
    r"(?:Request|Response)(?: \S+)? (?:Details|URL|Headers|Body|Code):|AzureRM (?:Request|Response for)|Begin AzureAD|HTTP Request Sent|HTTP Response Received|Sending HTTP Request|Received HTTP Response|Live traffic:"
);
/// The fields that the logger glues to a message's last line.
static TRAILER: Pattern =
    pattern!(r#":(?: [\w@.-]+=(?:"[^"]*"|\S*))* timestamp=\S+(?: [\w@.-]+=(?:"[^"]*"|\S*))*\s*\z"#);

#[derive(Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    pub has_records: bool,
    /// For each provider, its entry that further records may continue.
    open: HashMap<String, usize>,
    /// The start of a JSON record that was too long for Terraform to parse, by provider.
    split: HashMap<String, String>,
}

#[derive(Default)]
pub struct Entry {
    pub time: Timestamp,
    /// The provider's binary, if the log names it.
    pub source: String,
    /// In a text log, with its fields still in it.
    pub text: String,
    pub fields: Map<String, Value>,
}

pub fn read(text: &str) -> Log {
    let mut log = Log::default();
    for line in text.lines() {
        let line = anstream::adapter::strip_str(line.trim_end_matches('\r')).to_string();
        if !log.add_json(&line, None) {
            log.add_line(&line);
        }
    }
    log
}

impl Log {
    fn add_json(&mut self, line: &str, source: Option<&str>) -> bool {
        let parsed = line
            .starts_with("{\"@")
            .then(|| serde_json::from_str::<Map<_, _>>(line).ok());
        let Some(fields) = parsed.flatten() else {
            return false;
        };
        let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
        let time = Timestamp::parse(text("@timestamp")).unwrap_or_default();
        let source = source.unwrap_or(text("@module")).to_owned();
        let message = text("@message").replace("\r\n", "\n");
        self.has_records = true;
        if fields.contains_key("timestamp") || fields.len() > 5 {
            self.entries.push(Entry {
                time,
                source,
                text: message,
                fields,
            });
        } else {
            self.add_record(time, source, &message);
        }
        true
    }

    fn add_line(&mut self, line: &str) {
        if let Some(found) = RECORD.find(line) {
            let zone = found.get(2).map_or("Z", |zone| zone.as_str());
            let zone = if zone.len() == 5 {
                format!("{}:{}", &zone[..3], &zone[3..])
            } else {
                zone.to_owned()
            };
            let time = Timestamp::parse(&(found[1].replace('/', "-").replace(' ', "T") + &zone));
            let source = found.get(3).map_or("", |source| source.as_str());
            self.has_records = true;
            return self.add_record(
                time.unwrap_or_default(),
                source.to_owned(),
                &line[found[0].len()..],
            );
        }
        let starts_second_dump =
            |entry: &Entry| line.starts_with("---[ ") && entry.text.contains("---[ ");
        match self.entries.last_mut() {
            Some(last)
                if !OPENING.is_in(line)
                    && !line.starts_with("```")
                    && !starts_second_dump(last) =>
            {
                last.append(line)
            }
            last => {
                let (time, source) = last
                    .map(|last| (last.time, last.source.clone()))
                    .unwrap_or_default();
                self.entries.push(Entry {
                    time,
                    source,
                    text: line.to_owned(),
                    ..Entry::default()
                });
            }
        }
    }

    fn add_record(&mut self, time: Timestamp, source: String, text: &str) {
        let started = self
            .split
            .remove(&source)
            .filter(|_| !text.starts_with("{\"@"));
        if let Some(start) = started.or_else(|| text.starts_with("{\"@").then(String::new)) {
            let joined = start + text;
            if !(text.ends_with('}') && self.add_json(&joined, Some(&source))) {
                self.split.insert(source, joined);
            }
            return;
        }
        let is_whole = text.contains(" timestamp=");
        let is_opening = INNER.is_in(text) || OPENING.is_in(text);
        match self
            .open
            .get(&source)
            .filter(|_| !is_opening && !is_whole && !source.is_empty())
        {
            Some(&open) => self.entries[open].append(text),
            None => {
                if !is_whole {
                    self.open.insert(source.clone(), self.entries.len());
                }
                self.entries.push(Entry {
                    time,
                    source,
                    text: text.to_owned(),
                    ..Entry::default()
                });
            }
        }
    }
}

impl Entry {
    fn append(&mut self, line: &str) {
        self.text.push('\n');
        self.text.push_str(line);
    }

    /// The text without the logger's fields.
    pub fn message(&self) -> &str {
        TRAILER
            .find(&self.text)
            .and_then(|found| self.text.strip_suffix(&found[0]))
            .unwrap_or(&self.text)
    }
}
