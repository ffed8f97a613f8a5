//! Exchanges, findings and resources laid out for reading. The terminal, the TUI, Markdown and
//! HTML present the same documents.

mod comparison;
pub mod excerpt;
mod finding;
mod lines;
mod message;
mod numbers;
mod resource;
pub mod summary;
pub mod table;
pub mod text;
pub mod timeline;
mod timing;
mod tone;
mod tree;

pub use comparison::{change, comparison};
pub use finding::{coverage, finding, findings, place_of, side_of};
pub use lines::{Document, ExchangeLink};
pub use message::{Annotation, annotations, message, raw_body};
pub use resource::{group, reason, resource, resource_time, time_split, unexplained_error};
pub use timing::timing;
pub use tone::{Tone, outcome, state_tone, symbol};

use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Finding;
use crate::model::exchange::ExchangeId;
use crate::model::traffic::Traffic;
use crate::show::overview::Overview;

/// A run with its findings: what documents are written from.
#[derive(Clone, Copy)]
pub struct CheckedRun<'a> {
    pub traffic: &'a dyn Traffic,
    pub report: &'a Report,
    pub overview: &'a Overview,
}

impl<'a> CheckedRun<'a> {
    /// The findings that cite an exchange, worst first.
    pub fn citing(self, id: ExchangeId) -> impl Iterator<Item = &'a Finding> {
        let indexes = self.overview.citing(id).iter();
        indexes.map(|index| &self.report.findings[*index])
    }
}

pub fn remark(tone: Tone, text: &str) -> Document {
    let mut document = Document::default();
    document.paragraph(tone, text);
    document
}
