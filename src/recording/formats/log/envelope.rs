//! Terraform's own framing of a log, in text and in JSON, around what providers wrote.
//!
//! A *record* is a line that starts with a time and a level, with the bare lines after it. An
//! *entry* is one message of a provider's. It takes one record if the provider logs through hclog,
//! and one for each of its lines if the provider writes to its standard error.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::hclog;
use crate::model::exchange::Timestamp;
use crate::wire::pattern::pattern;

/// Pasted lines may have a CI system's prefix before the time.
static RECORD: LazyLock<Regex> = pattern!(
    r"^.{0,60}?([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9:.]{8,18})(Z|[+-][0-9:]{4,5})? \[([A-Z]{4,5})\] +(?:(?:provider|plugin)\.([^ \t:(]+)(?:: ?|$))?"
);
/// How a provider's own logger starts an entry that then takes several records.
static INNER: LazyLock<Regex> = pattern!(
    r"^(?:[0-9/]{10} [0-9:.]{8,15} |\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\] |(?:DEBUG|INFO) [0-9/]{10} |panic: |fatal error: )"
);
/// Starts an entry where there is no framing to say so, as in a pasted fragment.
static OPENING: LazyLock<Regex> = pattern!(
    r"(?:Request|Response)(?: [^ ]+)? (?:Details|URL|Headers|Body|Code):|AzureRM (?:Request|Response for)|Begin AzureAD|HTTP Request Sent|HTTP Response Received|Sending HTTP Request|Received HTTP Response|Live traffic:|\[aws-sdk-go\]|^```|^~~~+[a-z]*$"
);
/// go-plugin cuts a line into pieces of 64 KiB. Cutting a character in two changes the count a little.
const PIECE: RangeInclusive<usize> = 65_530..=65_546;

#[derive(Default)]
pub struct LogEntries {
    pub entries: Vec<Entry>,
    pub has_records: bool,
    /// For each provider, its entry that further records may continue.
    open: HashMap<String, Open>,
    run: usize,
}

struct Open {
    entry: usize,
    /// Its last record was a piece of a longer line.
    is_cut: bool,
}

#[derive(Default)]
pub struct Entry {
    pub origin: LogOrigin,
    /// It starts with a time and a level, and so is not a part of the text around a pasted log.
    pub is_framed: bool,
    pub is_error: bool,
    /// In a text log, with its fields still in it.
    pub text: String,
    /// Only in a JSON log.
    json: Map<String, Value>,
}

/// Where in the log something was written.
#[derive(Clone, Default)]
pub struct LogOrigin {
    /// Counted from 1.
    pub line: usize,
    /// How many Terraform commands had started by then. `TF_LOG_PATH` appends.
    pub run: usize,
    pub time: Timestamp,
    /// The provider's binary, if the log names it.
    pub source: String,
}

pub fn read(text: &str) -> LogEntries {
    let mut log = LogEntries::default();
    let mut record = Entry::default();
    let mut has_ended = true;
    for (line, number) in text.lines().zip(1..) {
        let line = undecorated(line);
        let framed = json_record(&line).or_else(|| text_record(&line));
        log.has_records |= framed.is_some();
        // The fields of an hclog record go on only in indented lines.
        let starts_anew = || (has_ended && !line.starts_with("  ")) || OPENING.is_match(&line);
        if framed.is_none() && !starts_anew() {
            record.text.extend(["\n", &line]);
        } else {
            let mut next = framed.unwrap_or_else(|| Entry {
                origin: record.origin.clone(),
                text: line.to_string(),
                ..Entry::default()
            });
            next.origin.line = number;
            log.add(std::mem::replace(&mut record, next));
        }
        has_ended = !record.json.is_empty() || line.contains(" timestamp=");
    }
    log.add(record);
    log
}

fn undecorated(line: &str) -> Cow<'_, str> {
    let line = line.trim_end_matches('\r');
    if line.contains('\x1b') {
        anstream::adapter::strip_str(line).to_string().into()
    } else {
        line.into()
    }
}

fn json_record(line: &str) -> Option<Entry> {
    if !line.starts_with("{\"@") {
        return None;
    }
    let json: Map<_, _> = serde_json::from_str(line).ok()?;
    let text = |key| json.get(key).and_then(Value::as_str).unwrap_or_default();
    let module = text("@module");
    let source = match module.strip_prefix("provider.") {
        Some(binary) => binary,
        // A provider's own module replaces the name of its binary.
        None if json.contains_key("timestamp") => module,
        None if module.contains("terraform-provider-") => module,
        None => "",
    };
    Some(Entry {
        origin: LogOrigin {
            time: Timestamp::parse(text("@timestamp")).unwrap_or_default(),
            source: source.to_owned(),
            ..LogOrigin::default()
        },
        is_framed: true,
        is_error: text("@level") == "error",
        text: text("@message")
            .replace("\r\n", "\n")
            .trim_end_matches('\r')
            .to_owned(),
        json,
    })
}

fn text_record(line: &str) -> Option<Entry> {
    let found = RECORD.captures(&line[..line.floor_char_boundary(256)])?;
    let zone = match found.get(2).map_or("Z", |zone| zone.as_str()) {
        zone if zone.len() == 5 => format!("{}:{}", &zone[..3], &zone[3..]),
        zone => zone.to_owned(),
    };
    let time = Timestamp::parse(&(found[1].replace('/', "-").replace(' ', "T") + &zone));
    Some(Entry {
        origin: LogOrigin {
            time: time.unwrap_or_default(),
            source: found.get(4).map_or("", |source| source.as_str()).to_owned(),
            ..LogOrigin::default()
        },
        is_framed: true,
        is_error: &found[3] == "ERROR",
        text: line[found[0].len()..].to_owned(),
        json: Map::new(),
    })
}

impl LogEntries {
    fn add(&mut self, mut record: Entry) {
        if record.terraform_version().is_some() {
            self.run += 1;
            self.open.clear();
        }
        record.origin.run = self.run;
        if !record.is_framed || record.origin.source.is_empty() || record.has_fields() {
            return self.entries.push(record);
        }
        let is_cut = PIECE.contains(&record.text.len());
        let is_opening = record.text.starts_with("{\"@")
            || INNER.is_match(&record.text)
            || OPENING.is_match(record.first_line());
        let source = record.origin.source.clone();
        let Some(open) = self
            .open
            .get_mut(&source)
            .filter(|open| open.is_cut || !is_opening)
        else {
            let entry = self.entries.len();
            self.open.insert(source, Open { entry, is_cut });
            return self.entries.push(record);
        };
        let entry = &mut self.entries[open.entry];
        // Terraform parses an hclog record only if it came in one piece.
        let is_json = entry.text.starts_with("{\"@");
        if !(open.is_cut || is_json) {
            entry.text.push('\n');
        }
        entry.text.push_str(&record.text);
        open.is_cut = is_cut;
        if is_json && !is_cut && record.text.ends_with('}') {
            if let Some(whole) = json_record(&entry.text) {
                let origin = std::mem::take(&mut entry.origin);
                *entry = Entry { origin, ..whole };
            }
            self.open.remove(&source);
        }
    }
}

impl Entry {
    pub fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Of the entry with which a run starts.
    pub fn terraform_version(&self) -> Option<&str> {
        let starts = ["Terraform version: ", "OpenTofu version: "];
        let rest = starts
            .iter()
            .find_map(|start| self.text.strip_prefix(start))?;
        rest.split_whitespace().next().filter(|_| self.is_framed)
    }

    fn has_fields(&self) -> bool {
        let marks = [" timestamp=", " tf_req_id=", " @module="];
        let has_mark = || marks.iter().any(|mark| self.text.contains(mark));
        self.json.contains_key("timestamp") || self.json.len() > 5 || has_mark()
    }

    /// The text without the logger's fields.
    pub fn message(&self) -> &str {
        if !self.json.is_empty() || !self.has_fields() {
            return &self.text;
        }
        &self.text[..hclog::start_of_fields(&self.text).unwrap_or(self.text.len())]
    }

    /// The logger's fields, given where in the text the message ends.
    pub fn fields_after(&self, end: usize) -> hclog::LogFields<'_> {
        if self.json.is_empty() {
            hclog::LogFields::parse(self.text[end..].trim_start_matches(':'))
        } else {
            hclog::LogFields(Cow::Borrowed(&self.json))
        }
    }
}
