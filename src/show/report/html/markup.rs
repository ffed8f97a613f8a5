//! A document as HTML. All captured text reaches the page through `escape`.

use std::fmt::Write;

use crate::diagnosis::finding::Place;
use crate::model::exchange::{ExchangeId, Side};
use crate::model::traffic::Summary;
use crate::show::document::text::{self, printable};
use crate::show::document::{Document, Tone};

/// Safe between tags and in a quoted attribute, and on one line.
pub fn escape(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Faint => "faint",
        Tone::Strong => "strong",
        Tone::Accent => "accent",
        Tone::Key => "key",
        Tone::Text => "text",
        Tone::Literal => "literal",
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Caution => "caution",
        Tone::Finding(severity) => severity.name(),
    }
}

pub fn toned(tone: Tone, text: &str) -> String {
    match tone {
        Tone::Plain => escape(text),
        _ => format!("<i class={}>{}</i>", class(tone), escape(text)),
    }
}

/// Knows which exchanges the page has, so that no link leads nowhere.
pub struct Markup<'a> {
    exchanges: &'a [&'a Summary],
}

impl<'a> Markup<'a> {
    pub fn new(exchanges: &'a [&'a Summary]) -> Self {
        Self { exchanges }
    }

    /// The attributes of a link to an exchange.
    pub fn link(&self, id: ExchangeId, place: Option<&Place>) -> Option<String> {
        self.exchanges.binary_search_by_key(&id, |s| s.id).ok()?;
        let place = place.map(|place| format!("/{}", place_name(place)));
        Some(format!(
            "href=\"#exchange-{}{}\"",
            id.0,
            place.unwrap_or_default()
        ))
    }

    pub fn document(&self, document: &Document) -> String {
        self.within(document, usize::MAX)
    }

    /// On one line of text, with about `budget` bytes of the document. What is left out is counted.
    pub fn within(&self, document: &Document, budget: usize) -> String {
        let kept = nearest_lines(document, budget);
        let mut html = String::from("<div class=document>");
        let (mut fold_end, mut left_out) = (None, 0);
        for (number, line) in document.lines.iter().enumerate() {
            if !kept[number] {
                left_out += 1;
            } else {
                add_omission(&mut html, std::mem::take(&mut left_out));
                let content = content(document, number, budget / 2);
                if fold_end.is_none() && document.folded.contains(&number) {
                    fold_end = Some(number + line.children);
                    let _ = write!(html, "<details><summary>{content}</summary>");
                } else {
                    self.add_line(&mut html, document, number, &content);
                }
            }
            if fold_end.take_if(|end| *end == number).is_some() {
                html += "</details>";
            }
        }
        add_omission(&mut html, left_out);
        html + "</div>"
    }

    fn add_line(&self, html: &mut String, document: &Document, number: usize, content: &str) {
        let line = &document.lines[number];
        *html += "<p";
        if line.hang > 0 {
            let _ = write!(html, " style=--in:{};--hang:{}", line.indent, line.hang);
        }
        let places = document.anchors.iter().filter(|(_, at)| *at == number);
        let places: Vec<_> = places.map(|(place, _)| place_name(place)).collect();
        if !places.is_empty() {
            let _ = write!(html, " tabindex=-1 data-places=\"{}\"", places.join(" "));
        }
        let link = document.link_on(number);
        let _ = match link.and_then(|link| self.link(link.exchange, link.place.as_ref())) {
            Some(attributes) => write!(html, "><a {attributes}>{content}</a>"),
            None => write!(html, ">{content}"),
        };
    }
}

fn content(document: &Document, number: usize, limit: usize) -> String {
    let bytes = &document.lines[number].bytes;
    let end = document
        .text
        .floor_char_boundary(bytes.start + bytes.len().min(limit));
    let runs = document.runs(bytes.start..end);
    let mut html: String = runs.map(|(tone, text)| toned(tone, text)).collect();
    if end < bytes.end {
        html += &omission(&text::size((bytes.end - end) as u64));
    }
    html
}

fn add_omission(html: &mut String, lines: usize) {
    if lines > 0 {
        let _ = write!(html, "<p>{}", omission(&text::count(lines, "line")));
    }
}

fn omission(amount: &str) -> String {
    toned(
        Tone::Caution,
        &format!("… {amount} more, which tfwire show prints and the search leaves out"),
    )
}

/// Such as `request/spec/size`, with only characters that a URL's fragment keeps as they are.
fn place_name(place: &Place) -> String {
    let name = match place {
        Place::Body(Side::Request, pointer) => format!("request{pointer}"),
        Place::Body(Side::Response, pointer) => format!("response{pointer}"),
        Place::Parameter(name) => format!("parameter/{name}"),
    };
    percent_encoding::utf8_percent_encode(&name, crate::show::report::sarif::ESCAPED_IN_PATH)
        .to_string()
}

/// Whether to keep each line: those nearest to the start or to a marked one, within the budget.
/// The headers are always kept.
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
    kept
}
