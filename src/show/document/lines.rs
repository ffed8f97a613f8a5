//! Styled lines to read. The text is one string, so that a large body costs little to hold and
//! to search, and all of it has passed `printable`.

use std::collections::BTreeSet;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::Tone;
use super::text::printable;
use crate::diagnosis::finding::{Place, Severity};
use crate::model::exchange::ExchangeId;

#[derive(Default)]
pub struct Document {
    pub text: String,
    /// Where each stretch of one tone ends.
    runs: Vec<(usize, Tone)>,
    pub lines: Vec<Line>,
    /// The lines whose children are hidden.
    pub folded: BTreeSet<usize>,
    /// The line on which each place is marked.
    pub anchors: Vec<(Place, usize)>,
    /// The lines that lead to an exchange, in ascending order.
    pub links: Vec<(usize, ExchangeLink)>,
}

/// An exchange, and the place in it to look at.
#[derive(Clone, Debug, PartialEq)]
pub struct ExchangeLink {
    pub exchange: ExchangeId,
    pub place: Option<Place>,
}

pub struct Line {
    pub bytes: Range<usize>,
    pub indent: u16,
    /// The indent of the rows that it wraps onto.
    pub hang: u16,
    /// How many of the lines after it fold into it.
    pub children: usize,
    pub mark: Option<Severity>,
}

impl Document {
    /// Starts a line.
    pub fn line(&mut self, indent: usize) -> &mut Self {
        self.text.push('\n');
        let indent = u16::try_from(indent).unwrap_or(u16::MAX);
        self.lines.push(Line {
            bytes: self.text.len()..self.text.len(),
            indent,
            hang: indent,
            children: 0,
            mark: None,
        });
        self
    }

    /// Adds to the current line.
    pub fn add(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        self.text.push_str(&printable(text.as_ref()));
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(run) if run.1 == tone => run.0 = end,
            _ => self.runs.push((end, tone)),
        }
        if let Some(line) = self.lines.last_mut() {
            line.bytes.end = end;
        }
        self
    }

    /// Makes the current line wrap to where it now ends.
    pub fn hang(&mut self) -> &mut Self {
        if let Some(line) = self.lines.last_mut() {
            let width = u16::try_from(self.text[line.bytes.clone()].width());
            line.hang = line.indent.saturating_add(width.unwrap_or(0));
        }
        self
    }

    /// Puts a finding's symbol beside the current line.
    pub fn mark(&mut self, severity: Severity) -> &mut Self {
        if let Some(line) = self.lines.last_mut() {
            line.mark = line.mark.max(Some(severity));
        }
        self
    }

    /// Makes the current line lead to an exchange.
    pub fn link(&mut self, exchange: ExchangeId, place: Option<&Place>) -> &mut Self {
        let place = place.cloned();
        self.links
            .push((self.last_line(), ExchangeLink { exchange, place }));
        self
    }

    /// An empty line, unless it would be the first.
    pub fn gap(&mut self) -> &mut Self {
        if !self.lines.is_empty() {
            self.line(0);
        }
        self
    }

    /// Starts a line of a two-column list.
    pub fn entry(&mut self, name: &str, width: usize) -> &mut Self {
        let name = format!("{name:width$} ");
        self.line(0).add(Tone::Faint, name).hang()
    }

    pub fn paragraph(&mut self, tone: Tone, text: &str) -> &mut Self {
        for line in text.lines() {
            self.line(0).add(tone, line.replace('\t', "    "));
        }
        self
    }

    pub fn last_line(&self) -> usize {
        self.lines.len().saturating_sub(1)
    }

    /// Makes all the lines after `parent` its children.
    pub fn nest_under(&mut self, parent: usize) {
        let children = self.last_line().saturating_sub(parent);
        if let Some(line) = self.lines.get_mut(parent) {
            line.children = children;
        }
    }

    pub fn link_on(&self, line: usize) -> Option<&ExchangeLink> {
        let at = self.links.binary_search_by_key(&line, |(own, _)| *own);
        Some(&self.links[at.ok()?].1)
    }

    /// The numbers of the lines that no fold hides.
    pub fn unfolded_lines(&self) -> impl Iterator<Item = usize> {
        let next = |&number: &usize| {
            let line = self.lines.get(number)?;
            let is_folded = self.folded.contains(&number);
            Some(number + 1 + if is_folded { line.children } else { 0 })
        };
        std::iter::successors(Some(0), next).take_while(|number| *number < self.lines.len())
    }

    pub fn plain_line(&self, number: usize) -> String {
        let line = &self.lines[number];
        " ".repeat(line.indent.into()) + &self.text[line.bytes.clone()]
    }

    /// The text in `bytes`, split where its tone changes.
    pub fn runs(&self, bytes: Range<usize>) -> impl Iterator<Item = (Tone, &str)> {
        let first = self.runs.partition_point(|(end, _)| *end <= bytes.start);
        let mut start = bytes.start;
        self.runs[first..].iter().map_while(move |&(end, tone)| {
            let end = end.min(bytes.end);
            let from = std::mem::replace(&mut start, end);
            (from < bytes.end).then(|| (tone, &self.text[from..end]))
        })
    }
}
