//! Reads an experiment's TOML.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::edit::Edit;
use super::{Action, Ending, Experiment, InjectedFault, Table};
use crate::files::toml_error;
use crate::model::exchange::{Change, Headers, Payload, Response, Side};
use crate::recording::filter::Filter;
use crate::wire::body::pointer;
use crate::wire::duration;

const MAX_DELAY: Duration = Duration::from_secs(3600);
/// Each table is tried on each request, and each edit decodes the body.
const MAX_TABLES: usize = 1000;
const MAX_POINTER_DEPTH: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    request: Vec<Spanned<WrittenEdits>>,
    response: Vec<Spanned<WrittenEdits>>,
    fault: Vec<Spanned<WrittenFault>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEdits {
    r#match: Spanned<String>,
    #[serde(default)]
    rename: IndexMap<String, String>,
    #[serde(default)]
    remove: Vec<String>,
    #[serde(default)]
    set: IndexMap<String, toml::Value>,
    /// TOML has no null.
    #[serde(default)]
    null: Vec<String>,
    after: Option<u64>,
    times: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFault {
    r#match: Spanned<String>,
    status: Option<u16>,
    body: Option<toml::Value>,
    #[serde(default)]
    headers: IndexMap<String, toml::Value>,
    #[serde(default)]
    reset: bool,
    delay: Option<String>,
    after: Option<u64>,
    times: Option<u64>,
}

impl Experiment {
    /// An error starts with the file's `name` and the line.
    pub fn parse(name: &str, text: &str) -> anyhow::Result<Self> {
        let written: Written =
            toml::from_str(text).map_err(|e| toml_error::explain(name, text, &e))?;
        let count = written.request.len() + written.response.len() + written.fault.len();
        ensure!(
            count > 0,
            "{name} has no [[request]], [[response]] or [[fault]], so it would change nothing"
        );
        ensure!(count <= MAX_TABLES, "{name} has over {MAX_TABLES} tables");

        let mut tables = Vec::new();
        let line = |offset| toml_error::line_at(text, offset);
        let mut add = |kind: &str,
                       start,
                       filter: &Spanned<String>,
                       after: Option<u64>,
                       times: Option<u64>,
                       action: anyhow::Result<Action>| {
            let place = |offset| format!("{name}:{}", line(offset));
            let action = action.with_context(|| place(start))?;
            let takes_status = matches!(action, Action::Edit(Side::Response, _));
            let parsed = parse_filter(filter.get_ref(), takes_status);
            ensure!(times != Some(0), "{}: `times` is at least 1", place(start));
            tables.push(Table {
                name: format!("[[{kind}]] at line {}", line(start)),
                filter_text: filter.get_ref().clone(),
                filter: parsed.with_context(|| place(filter.span().start))?,
                after: after.unwrap_or(0),
                times: times.unwrap_or(u64::MAX),
                matches: 0,
                action,
            });
            Ok(())
        };
        for (kind, side, all) in [
            ("request", Side::Request, &written.request),
            ("response", Side::Response, &written.response),
        ] {
            for spanned in all {
                let (start, table) = (spanned.span().start, spanned.get_ref());
                let action = table.edits().map(|edits| Action::Edit(side, edits));
                add(
                    kind,
                    start,
                    &table.r#match,
                    table.after,
                    table.times,
                    action,
                )?;
            }
        }
        for spanned in &written.fault {
            let (start, table) = (spanned.span().start, spanned.get_ref());
            let action = table.fault().map(Action::Fault);
            add(
                "fault",
                start,
                &table.r#match,
                table.after,
                table.times,
                action,
            )?;
        }
        Ok(Self { tables })
    }
}

fn parse_filter(text: &str, takes_status: bool) -> anyhow::Result<Filter> {
    ensure!(
        !text.trim().is_empty(),
        "`match` is empty. Say which requests are meant, as in \"method:PUT path:/keys/\""
    );
    let filter = Filter::parse(text)?;
    ensure!(
        !filter.needs_report() && !filter.needs_duration(),
        "`rule:`, `resource:` and `time:` are known too late. Match on method, host, path or body"
    );
    ensure!(
        takes_status || !filter.needs_status(),
        "a request has no status yet, so `status:` works only in a [[response]]"
    );
    Ok(filter)
}

impl WrittenEdits {
    fn edits(&self) -> anyhow::Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for (from, new) in &self.rename {
            let from = checked(from)?;
            let pointer = match pointer::split_last(&from) {
                Some((parent, _)) if !new.starts_with('/') => pointer::child(parent, new),
                _ => checked(new)?,
            };
            ensure!(
                !new.is_empty() && pointer != from,
                "`rename` gives `{from}` no new name"
            );
            edits.push(Edit::new(Change::Rename { from, pointer }, Value::Null));
        }
        for place in &self.remove {
            let pointer = checked(place)?;
            edits.push(Edit::new(Change::Remove { pointer }, Value::Null));
        }
        let values = self
            .set
            .iter()
            .map(|(place, value)| (place, to_json(value)));
        for (place, value) in values.chain(self.null.iter().map(|place| (place, Ok(Value::Null)))) {
            let pointer = checked(place)?;
            edits.push(Edit::new(Change::Set { pointer }, value?));
        }
        ensure!(
            !edits.is_empty(),
            "this table changes nothing. Add `set`, `rename` or `remove`"
        );
        Ok(edits)
    }
}

fn checked(place: &str) -> anyhow::Result<String> {
    ensure!(
        place.starts_with('/'),
        "`{place}` is not a JSON Pointer. Write it in quotes and with slashes, as in \"/spec/size\""
    );
    let mut escapes = place.split('~').skip(1);
    ensure!(
        escapes.all(|rest| rest.starts_with(['0', '1'])),
        "`{place}` is not a JSON Pointer. Write `~0` for a `~`, and `~1` for a `/` in a name"
    );
    ensure!(
        pointer::segments(place).count() <= MAX_POINTER_DEPTH,
        "a pointer is over {MAX_POINTER_DEPTH} levels deep"
    );
    Ok(place.to_owned())
}

impl WrittenFault {
    fn fault(&self) -> anyhow::Result<InjectedFault> {
        let delay = self.delay.as_deref().map(parse_delay).transpose()?;
        ensure!(
            self.status.is_some() || (self.body.is_none() && self.headers.is_empty()),
            "`body` and `headers` need a `status`"
        );
        let ending = match (self.status, self.reset) {
            (Some(_), true) => bail!("a fault has a `status` or `reset = true`, not both"),
            (Some(status), false) => Some(Ending::Answer(Box::new(self.answer(status)?))),
            (None, true) => Some(Ending::Reset),
            (None, false) if delay.is_some() => None,
            (None, false) => {
                bail!("this fault does nothing. Add `status`, `reset = true` or `delay`")
            }
        };
        let delay = delay.unwrap_or_default();
        Ok(InjectedFault { delay, ending })
    }

    fn answer(&self, status: u16) -> anyhow::Result<Response> {
        ensure!(
            (200..600).contains(&status),
            "`status` is from 200 to 599, not {status}"
        );
        let mut headers = Headers::default();
        for (name, value) in &self.headers {
            let value = to_text(value)?;
            ensure!(
                name.parse::<http::HeaderName>().is_ok()
                    && value.parse::<http::HeaderValue>().is_ok(),
                "HTTP cannot carry the header `{name}` with that value"
            );
            let is_framing = ["content-length", "transfer-encoding", "content-encoding"]
                .contains(&&*name.to_ascii_lowercase());
            ensure!(
                !is_framing,
                "leave out `{name}`, which follows from the body"
            );
            headers.0.push((name.clone(), value));
        }
        let body = self
            .body
            .as_ref()
            .map(to_text)
            .transpose()?
            .unwrap_or_default();
        let label = match body.trim_start().bytes().next() {
            Some(b'{' | b'[') => Some("application/json"),
            Some(b'<') => Some("text/xml"),
            _ => None,
        };
        if let Some(label) = label.filter(|_| headers.get("content-type").is_none()) {
            headers.0.push(("Content-Type".into(), label.into()));
        }
        Ok(Response {
            status,
            headers,
            body: Payload::whole(body),
            ..Response::default()
        })
    }
}

fn parse_delay(text: &str) -> anyhow::Result<Duration> {
    let delay = duration::parse(text)
        .filter(|delay| (Duration::from_millis(1)..=MAX_DELAY).contains(delay));
    delay
        .ok_or_else(|| anyhow!("`delay` is from \"1ms\" to \"1h\", such as \"5s\", not \"{text}\""))
}

/// A string as it is, and anything else as JSON.
fn to_text(value: &toml::Value) -> anyhow::Result<String> {
    Ok(match to_json(value)? {
        Value::String(text) => text,
        other => other.to_string(),
    })
}

fn to_json(value: &toml::Value) -> anyhow::Result<Value> {
    Ok(match value {
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Float(number) if !number.is_finite() => bail!("JSON has no `{number}`"),
        toml::Value::Array(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        toml::Value::Table(fields) => {
            let fields = fields.iter().map(|(key, field)| Ok((key, to_json(field)?)));
            fields.collect::<anyhow::Result<_>>()?
        }
        scalar => serde_json::to_value(scalar)?,
    })
}
