//! Passes a provider's log and its panic trace on, as Terraform does for one that it started itself.

use std::env;
use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value, json};
use time::macros::format_description;

use crate::model::exchange::Timestamp;

const LEVELS: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"];
/// Terraform keeps as many lines of a panic.
const SHOWN_LINES: usize = 100;
/// A dump of every goroutine can be far longer, and starts with the one that failed.
const KEPT_LINES: usize = 1000;
/// How long a log that nobody asked for is left to gather in its pipe. Providers write it anyway,
/// and waking for each line costs more than reading it.
const GATHERING: Duration = Duration::from_millis(5);

/// Spares a provider its SDK's lines, a few for each call, if nobody has asked for any log.
pub fn unwanted_parts() -> Option<(&'static str, &'static str)> {
    let is_about_logs = |name: &OsStr| name.as_encoded_bytes().starts_with(b"TF_LOG");
    let is_asked_for =
        env::vars_os().any(|(name, value)| is_about_logs(&name) && !value.is_empty());
    (!is_asked_for).then_some(("TF_LOG_SDK", "off"))
}

/// Returns the panic's trace, which is empty if there was none.
pub fn relay(name: &str, log: impl Read) -> String {
    let setting = ["TF_LOG_PROVIDER", "TF_LOG"]
        .iter()
        .find_map(|name| env::var(name).ok().filter(|level| !level.is_empty()));
    let least = setting.map_or(LEVELS.len(), |level| rank(&level).unwrap_or(0));
    let as_json = env::var("TF_LOG").is_ok_and(|level| level.eq_ignore_ascii_case("json"));
    let file = env::var_os("TF_LOG_PATH").and_then(|path| {
        OpenOptions::new()
            .append(true)
            .create(least < LEVELS.len())
            .open(path)
            .ok()
    });
    let mut out: Box<dyn Write> = file.map_or(Box::new(io::stderr()), |file| Box::new(file));
    let mut trace = Vec::new();
    let (mut log, mut line) = (BufReader::with_capacity(64 << 10, log), Vec::new());
    while log
        .read_until(b'\n', &mut line)
        .is_ok_and(|count| count > 0)
    {
        line.pop_if(|last| *last == b'\n');
        let decoded = || String::from_utf8_lossy(&line);
        if (!trace.is_empty() || line.starts_with(b"panic: ") || line.starts_with(b"fatal error: "))
            && trace.len() < KEPT_LINES
        {
            trace.push(decoded().into_owned());
        }
        if least < LEVELS.len() {
            let record = Record::parse(&decoded());
            if record.level >= least {
                let (now, module) = (SystemTime::now().into(), format!("provider.{name}"));
                let text = if as_json {
                    record.json(now, &module)
                } else {
                    record.text(now, &module)
                };
                let _ = out.write_all(text.as_bytes());
            }
        } else if trace.is_empty() && log.buffer().is_empty() {
            std::thread::sleep(GATHERING);
        }
        line.clear();
    }
    if !trace.is_empty() {
        let report = format!(
            "\nStack trace from the {name} plugin:\n\n{}\n\nError: The {name} plugin crashed!\n\n",
            trace[..trace.len().min(SHOWN_LINES)].join("\n")
        );
        let _ = io::stderr().write_all(report.as_bytes());
    }
    trace.join("\n")
}

fn rank(level: &str) -> Option<usize> {
    LEVELS
        .iter()
        .position(|known| known.eq_ignore_ascii_case(level))
}

struct Record {
    level: usize,
    message: String,
    fields: Map<String, Value>,
}

impl Record {
    /// Providers write hclog's JSON, or plain lines.
    fn parse(line: &str) -> Self {
        let mut fields: Map<_, _> = serde_json::from_str(line).unwrap_or_default();
        let mut take = |key| {
            fields
                .shift_remove(key)
                .and_then(|value| value.as_str().map(str::to_owned))
        };
        let tagged = line
            .strip_prefix('[')
            .and_then(|rest| rest.split(']').next());
        let (level, message, time) = (take("@level"), take("@message"), take("@timestamp"));
        fields.extend(time.map(|time| ("timestamp".to_owned(), time.into())));
        Self {
            level: level.as_deref().or(tagged).and_then(rank).unwrap_or(1),
            message: message.unwrap_or_else(|| line.to_owned()),
            fields,
        }
    }

    fn json(self, now: Timestamp, module: &str) -> String {
        let mut record = json!({"@level": LEVELS[self.level].to_lowercase(), "@message": self.message, "@module": module, "@timestamp": now});
        self.fields
            .into_iter()
            .for_each(|(key, value)| record[key] = value);
        format!("{record}\n")
    }

    fn text(&self, now: Timestamp, module: &str) -> String {
        let time = now.calendar().format(format_description!(
            "[year]-[month]-[day]T[hour]:[minute]:[second].[subsecond digits:3]Z"
        ));
        let level = format!("[{}]", LEVELS[self.level]);
        let mut text = format!(
            "{} {level:7} {module}: {}",
            time.unwrap_or_default(),
            self.message
        );
        text.extend((!self.fields.is_empty()).then_some(':'));
        for (key, value) in &self.fields {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            text += &if value.contains('\n') {
                format!(
                    "\n  {key}=\n  | {}\n  ",
                    value.trim_end().replace('\n', "\n  | ")
                )
            } else if !value.is_empty() && value.chars().all(|c| ('-'..='~').contains(&c)) {
                format!(" {key}={value}")
            } else {
                format!(" {key}=\"{}\"", value.replace('"', "\\\""))
            };
        }
        text + "\n"
    }
}
