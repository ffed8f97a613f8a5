//! Exchanges and pages for `show`.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::diagnosis::check::ResourceReport;
use crate::diagnosis::finding::{Severity, Step};
use crate::model::exchange::{Exchange, Side};
use crate::model::traffic::Summary;
use crate::show::document::text::{self, printable};
use crate::show::document::{Document, Tone, outcome};
use crate::wire::body;

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => Style::new().dimmed(),
        Tone::Strong => Style::new().bold(),
        Tone::Accent | Tone::Finding(Severity::Note) => AnsiColor::Cyan.on_default().bold(),
        Tone::Key => AnsiColor::Blue.on_default(),
        Tone::Text | Tone::Good => AnsiColor::Green.on_default(),
        Tone::Literal => AnsiColor::Magenta.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Caution => AnsiColor::Yellow.on_default(),
        Tone::Finding(Severity::Error) => AnsiColor::Red.on_default().bold(),
        Tone::Finding(Severity::Warning) => AnsiColor::Yellow.on_default().bold(),
    }
}

pub fn page(out: &mut impl Write, document: &Document) -> io::Result<()> {
    for line in &document.lines {
        write!(out, "{:1$}", "", line.indent.into())?;
        for (tone, text) in document.runs(line.bytes.clone()) {
            let style = style(tone);
            write!(out, "{style}{text}{style:#}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn line(out: &mut impl Write, summary: &Summary, resource: Option<&str>) -> io::Result<()> {
    let (tone, status) = outcome(summary);
    let (style, took) = (
        style(tone),
        summary.duration().map(text::duration).unwrap_or_default(),
    );
    let names = summary.operation.as_deref().into_iter().chain(resource);
    let call = names.fold(
        format!("{:6} {}", summary.method, summary.url),
        |call, name| call + "  " + name,
    );
    writeln!(
        out,
        "{:<5} {style}{status:4}{style:#} {took:>7}  {}",
        summary.id.to_string(),
        printable(&call)
    )
}

pub fn summary_json(summary: &Summary, resource: Option<&str>) -> Value {
    json!({
        "id": summary.id,
        "time": summary.started,
        "method": summary.method,
        "url": summary.url,
        "operation": summary.operation,
        "status": summary.status,
        "failed": summary.failed,
        "duration_ms": summary.duration().map(|took| took.as_micros() as f64 / 1e3),
        "resource": resource,
    })
}

pub fn exchange_json(exchange: &Exchange, summary: &Summary, resource: Option<&str>) -> Value {
    let mut document = summary_json(summary, resource);
    for (side, name) in [(Side::Request, "request"), (Side::Response, "response")] {
        let described = exchange.message(side).map(|(headers, payload)| {
            let text = str::from_utf8(&payload.content).ok();
            json!({
                "headers": headers,
                "body": body::decode(headers, payload).value,
                "text": text,
                "base64": text.is_none().then(|| BASE64_STANDARD.encode(&payload.content)),
                "size": payload.size,
                "flaw": payload.flaw,
                "unvouched": payload.unvouched,
                "experiment": exchange.alteration(side),
            })
        });
        document[name] = described.into();
    }
    document["failure"] = json!(exchange.failure.as_ref().map(|failure| &failure.message));
    document
}

pub fn resource_json(resource: &ResourceReport) -> Value {
    let attributes = resource.attributes.iter().map(|row| {
        let mut described = json!({"attribute": row.attribute, "broken": row.broken});
        Step::ALL
            .iter()
            .zip(&row.values)
            .for_each(|(step, value)| described[step.name()] = json!(value));
        described
    });
    json!({"resource": resource.label, "action": resource.action, "exchanges": resource.exchanges, "attributes": Vec::from_iter(attributes)})
}
