//! The page's exchanges. A browser is slow to build elements and quick to read text, so they are
//! text until one is opened.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::HtmlPage;
use super::markup::class;
use crate::model::exchange::Side;
use crate::model::traffic::Summary;
use crate::show::document::text::{self, printable};
use crate::show::document::{self, outcome, symbol};

/// The bytes of body text in a page, and in one message. The largest bodies are cut to keep to them.
const PAGE_BUDGET: usize = 16 << 20;
const MESSAGE_BUDGET: usize = 256 << 10;
/// What any message may have.
const LEAST_BUDGET: usize = 1 << 10;

pub const CONTROLS: &str = r#"<noscript><p>The exchanges need JavaScript. Download this page, and open it from your disk.</p></noscript>
<div id=browser hidden>
<p class=controls><input id=search type=search aria-label="Search the exchanges" placeholder="Search URLs, resources, headers and bodies (press /)">
<label><input id=slowest type=checkbox> Slowest first</label>
<p id=count class=faint role=status>
<div id=rows></div>
<button id=more>Show more</button>
</div>
<dialog id=exchange aria-labelledby=exchange-title>
<header><h2 id=exchange-title></h2><button id=close>Close</button></header>
<div id=sides></div>
</dialog>"#;

pub fn write_data(out: &mut impl Write, page: &HtmlPage) -> io::Result<()> {
    let rows = page.exchanges.iter().map(|summary| row(page, summary));
    // Only `<` can end a script element, or start a comment in it.
    let rows = Value::from_iter(rows).to_string().replace('<', "\\u003c");
    writeln!(
        out,
        "<script type=application/json id=row-data>{rows}</script>"
    )?;

    // One line for each row. It has our own tags, and none of them is `script` or a comment.
    write!(out, "<script type=text/plain id=message-data>")?;
    let (markup, usual_budget) = (page.markup(), budget(page.exchanges));
    for summary in page.exchanges {
        let annotations = document::annotations(page.run.citing(summary.id), summary.id);
        let budget = if annotations.is_empty() {
            usual_budget
        } else {
            MESSAGE_BUDGET
        };
        if let Some(exchange) = page.run.traffic.exchange(summary.id) {
            for side in [Side::Request, Side::Response] {
                let document = document::message(&exchange, side, &annotations, false);
                write!(out, "{}", markup.within(&document, budget))?;
            }
        }
        writeln!(out)?;
    }
    writeln!(out, "</script>")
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

/// The bytes that one message may have.
fn budget(exchanges: &[&Summary]) -> usize {
    let sizes = exchanges
        .iter()
        .flat_map(|s| [s.request_size, s.response_size]);
    let wanted: Vec<_> = sizes
        .map(|size| size.min(MESSAGE_BUDGET as u64) as usize)
        .collect();
    let shares = text::share(PAGE_BUDGET, &wanted);
    let cut = shares
        .iter()
        .zip(&wanted)
        .filter(|(share, wanted)| share < wanted);
    let most = cut.map(|(share, _)| *share).max();
    most.map_or(MESSAGE_BUDGET, |most| most.max(LEAST_BUDGET))
}
