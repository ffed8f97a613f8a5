//! A run as one web page that needs no network.
//!
//! The verdict, the findings, the resources and the timeline are markup from `templates`, so they
//! show where a CI server forbids scripts. The exchanges are data that `page.js` lists and opens.

mod exchanges;
mod findings;
mod phrase;
mod resources;
mod selection;
mod timeline;
mod verdict;

use std::io::{self, Write};

use askama::Template;
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::diagnosis::finding::Severity;
use exchanges::ExchangeData;
use findings::FindingCard;
use resources::ResourceSection;
pub use selection::HtmlPage;
use timeline::TimelineChart;
use verdict::PageSummary;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

#[derive(Template)]
#[template(path = "page.html")]
struct PageTemplate<'a> {
    script_hash: String,
    summary: PageSummary,
    findings: Vec<FindingCard>,
    notes: Vec<FindingCard>,
    sections: Vec<ResourceSection>,
    timeline: TimelineChart,
    exchanges: ExchangeData<'a>,
}

impl HtmlPage<'_> {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let cards = self.findings.iter().map(|own| FindingCard::new(own, self));
        let (notes, findings) = cards.partition(|card| card.severity == Severity::Note);
        let template = PageTemplate {
            script_hash: BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes())),
            summary: PageSummary::new(self),
            findings,
            notes,
            sections: resources::sections(self),
            timeline: TimelineChart::new(self),
            exchanges: ExchangeData(self),
        };
        template.write_into(out)
    }
}
