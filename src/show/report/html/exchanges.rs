//! The page's exchanges. A browser is slow to build elements and quick to read text, so they are
//! JSON until one is opened.

use serde_json::{Value, json};

use super::HtmlPage;
use super::phrase::class;
use super::selection::place_name;
use crate::model::exchange::Side;
use crate::model::traffic::Summary;
use crate::show::document::text::{self, printable};
use crate::show::document::{self, Document, Tone, outcome, symbol};

/// The bytes of body text in a page, and in one message. The largest bodies are cut to keep to them.
const PAGE_BUDGET: usize = 16 << 20;
const MESSAGE_BUDGET: usize = 256 << 10;
/// What any message may have.
const LEAST_BUDGET: usize = 1 << 10;

pub struct ExchangeData<'a>(pub &'a HtmlPage<'a>);

impl ExchangeData<'_> {
    pub fn rows(&self) -> String {
        let rows = self.0.exchanges.iter().map(|summary| row(self.0, summary));
        in_script(&Value::from_iter(rows))
    }

    /// For each row, one line with its request and its response.
    pub fn messages(&self) -> impl Iterator<Item = String> {
        let (run, usual_budget) = (self.0.run, budget(self.0.exchanges));
        self.0.exchanges.iter().map(move |summary| {
            let annotations = document::annotations(run.citing(summary.id), summary.id);
            let budget = if annotations.is_empty() { usual_budget } else { MESSAGE_BUDGET };
            let Some(exchange) = run.traffic.exchange(summary.id) else {
                return "[]".to_owned();
            };
            let sides = [Side::Request, Side::Response].map(|side| {
                let decoded = document::message(&exchange, side, &annotations, false);
                let raw = document::raw_body(&exchange, side);
                json!({"lines": lines(&decoded, budget), "raw": raw.map(|raw| raw_text(&raw, budget))})
            });
            in_script(&Value::from_iter(sides))
        })
    }
}

/// Only `<` can end a script element, or start a comment in it.
fn in_script(data: &Value) -> String {
    data.to_string().replace('<', "\\u003c")
}

fn raw_text(document: &Document, budget: usize) -> String {
    let text = document.text.strip_prefix('\n').unwrap_or_default();
    match text.split_at(text.floor_char_boundary(budget)) {
        (all, "") => all.to_owned(),
        (start, rest) => format!("{start}\n{}", omission(&text::size(rest.len() as u64))),
    }
}

/// About `budget` bytes of the document. A line is its indent, its classes and texts in turn, and
/// perhaps the places that it stands for, or `true` if it starts folded.
fn lines(document: &Document, budget: usize) -> Vec<Value> {
    let kept = nearest_lines(document, budget);
    let (mut lines, mut start) = (Vec::new(), 0);
    for stretch in kept.chunk_by(|a, b| a == b) {
        if stretch[0] {
            lines.extend(
                (start..start + stretch.len()).map(|number| line(document, number, budget / 2)),
            );
        } else {
            let remark = omission(&text::count(stretch.len(), "line"));
            lines.push(json!([
                document.lines[start].indent,
                [class(Tone::Caution), remark]
            ]));
        }
        start += stretch.len();
    }
    lines
}

fn line(document: &Document, number: usize, limit: usize) -> Value {
    let (indent, bytes) = (document.lines[number].indent, &document.lines[number].bytes);
    let end = document
        .text
        .floor_char_boundary(bytes.start + bytes.len().min(limit));
    let runs = document.runs(bytes.start..end);
    let mut runs =
        Vec::from_iter(runs.flat_map(|(tone, text)| [class(tone), text].map(Value::from)));
    if end < bytes.end {
        let remark = omission(&text::size((bytes.end - end) as u64));
        runs.extend([class(Tone::Caution).into(), remark.into()]);
    }
    let places = document.anchors.iter().filter(|(_, at)| *at == number);
    match Vec::from_iter(places.map(|(place, _)| place_name(place))) {
        places if !places.is_empty() => json!([indent, runs, places]),
        _ if document.folded.contains(&number) => json!([indent, runs, true]),
        _ => json!([indent, runs]),
    }
}

fn omission(amount: &str) -> String {
    format!("… {amount} more, which tfwire show prints and the search leaves out")
}

/// Whether to keep each line: those nearest to the start or to a marked one, within the budget.
/// The headers are always kept, and so are the lines that a kept one is nested in.
fn nearest_lines(document: &Document, budget: usize) -> Vec<bool> {
    let mut kept = vec![true; document.lines.len()];
    if document.text.len() <= budget {
        return kept;
    }
    let mut order: Vec<_> = document.unfolded_lines().collect();
    order.sort_by_cached_key(|&number| {
        let distances = document
            .anchors
            .iter()
            .map(|(_, line)| line.abs_diff(number));
        distances.fold(number, usize::min)
    });
    let mut used = 0;
    for number in order {
        kept[number] = used <= budget || document.folded.contains(&number);
        used += document.lines[number].bytes.len().min(budget / 2) + 1;
    }
    let mut next_kept = usize::MAX;
    for (number, line) in document.lines.iter().enumerate().rev() {
        if kept[number] || next_kept <= number + line.children {
            (kept[number], next_kept) = (true, number);
        }
    }
    kept
}

fn row(page: &HtmlPage, summary: &Summary) -> Value {
    let (tone, status) = outcome(summary);
    let overview = page.run.overview;
    let severity = page
        .run
        .citing(summary.id)
        .map(|finding| finding.severity)
        .max();
    let operation = summary.operation.as_deref().map(|name| format!(" {name}"));
    let (method, url) = (&summary.method, &summary.url);
    let call = format!(
        "{method} {}{}{}",
        url.authority(),
        url.target(),
        operation.unwrap_or_default()
    );
    json!({
        "id": summary.id,
        "start": text::offset(overview.axis.offset(summary.started)),
        "call": printable(&call),
        "status": status,
        "tone": class(tone),
        "took": summary.duration().map(text::duration).unwrap_or_default(),
        "seconds": summary.duration().map(|took| took.as_secs_f64()),
        "resource": overview.owner(summary.id).map_or("".into(), |owner| printable(&owner.label)),
        "severity": severity,
        "mark": severity.map(symbol),
    })
}

/// The bytes that one message may have, once decoded and once more raw.
fn budget(exchanges: &[&Summary]) -> usize {
    let sizes = exchanges
        .iter()
        .flat_map(|s| [s.request_size, s.response_size]);
    let wanted: Vec<_> = sizes
        .map(|size| size.min(MESSAGE_BUDGET as u64) as usize)
        .collect();
    let shares = text::share(PAGE_BUDGET / 2, &wanted);
    let cut = shares
        .iter()
        .zip(&wanted)
        .filter(|(share, wanted)| share < wanted);
    let most = cut.map(|(share, _)| *share).max();
    most.map_or(MESSAGE_BUDGET, |most| most.max(LEAST_BUDGET))
}
