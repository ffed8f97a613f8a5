//! A document with a cursor: wrapping, folding and searching.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::cursor::Cursor;
use crate::diagnosis::finding::Place;
use crate::show::document::text;
use crate::show::document::{Document, ExchangeLink};

#[derive(Default)]
pub struct Pager {
    pub document: Document,
    /// The lines that no fold hides, wrapped at `width`.
    pub rows: Vec<PagerRow>,
    width: usize,
    height: usize,
    pub cursor: Cursor,
    pub search: Option<Regex>,
    /// Whether the user has moved in it.
    touched: bool,
    /// Whether the next picture puts the cursor in the middle.
    centre: bool,
}

pub struct PagerRow {
    pub line: usize,
    pub indent: usize,
    pub bytes: Range<usize>,
}

impl Pager {
    pub fn new(document: Document) -> Self {
        Self::sized(document, (0, 0))
    }

    /// Opens at the first marked line, if there is one. A width of zero means not yet known.
    pub fn sized(document: Document, (width, height): (usize, usize)) -> Self {
        let width = if width == 0 { 78 } else { width };
        let marked = document.anchors.first().map(|(_, line)| *line);
        let mut pager = Self {
            document,
            width,
            height,
            ..Self::default()
        };
        pager.lay_out(0);
        if let Some(line) = marked {
            pager.show_line(line);
        }
        pager
    }

    /// Carries the user's place over from an earlier version of the same document.
    pub fn resume(&mut self, mut earlier: Self) {
        self.search = earlier.search.take();
        if earlier.touched {
            if earlier.document.lines.len() == self.document.lines.len() {
                self.document.folded = std::mem::take(&mut earlier.document.folded);
                self.lay_out(0);
            }
            (self.cursor, self.touched, self.centre) = (earlier.cursor, true, false);
        }
    }

    /// The rows to draw in a pane of this size.
    pub fn window(&mut self, width: usize, height: usize) -> Range<usize> {
        self.height = height;
        if std::mem::replace(&mut self.width, width) != width {
            self.lay_out(self.offset());
        }
        if std::mem::take(&mut self.centre) {
            self.cursor.top = self.cursor.index.saturating_sub(height / 2);
        }
        self.cursor.window(self.rows.len(), height)
    }

    pub fn step(&mut self, by: isize) {
        self.touched = true;
        self.cursor.step(by, self.rows.len());
    }

    /// Moves the text rather than just the cursor.
    pub fn scroll(&mut self, by: isize) {
        let last = self.rows.len().saturating_sub(self.height);
        self.cursor.top = self.cursor.top.saturating_add_signed(by).min(last);
        self.step(by);
    }

    /// Folds or unfolds the line under the cursor, or else folds the one that it belongs to.
    pub fn toggle_fold(&mut self) {
        let Some(at) = self.rows.get(self.cursor.index).map(|row| row.line) else {
            return;
        };
        let lines = &self.document.lines;
        let holds = |line: &usize| lines[*line].children >= (at - line).max(1);
        if let Some(parent) = (0..=at).rev().find(holds) {
            if !self.document.folded.remove(&parent) {
                self.document.folded.insert(parent);
            }
            self.touched = true;
            self.lay_out(lines[parent].bytes.start);
        }
    }

    pub fn current_link(&self) -> Option<ExchangeLink> {
        let row = self.rows.get(self.cursor.index)?;
        self.document.link_on(row.line).cloned()
    }

    pub fn show_place(&mut self, place: &Place) {
        let mut anchors = self.document.anchors.iter();
        if let Some(&(_, line)) = anchors.find(|(anchor, _)| anchor == place) {
            self.show_line(line);
        }
    }

    /// Searches from the cursor on, whatever the letter case. Returns whether there is a match.
    pub fn find(&mut self, text: &str) -> bool {
        let mut builder = RegexBuilder::new(&regex::escape(text));
        self.search = builder.case_insensitive(true).build().ok();
        let found = self.jump(self.offset(), true);
        self.search.take_if(|_| !found);
        found
    }

    /// Goes to the match on the nearest other row, around the ends.
    pub fn next_match(&mut self, forward: bool) {
        if let Some(row) = self.rows.get(self.cursor.index) {
            let from = if forward {
                row.bytes.end
            } else {
                row.bytes.start
            };
            self.jump(from, forward);
        }
    }

    fn jump(&mut self, from: usize, forward: bool) -> bool {
        let text = &self.document.text;
        let found = self.search.as_ref().and_then(|pattern| {
            if forward {
                pattern.find_at(text, from).or_else(|| pattern.find(text))
            } else {
                let last_in = |text| pattern.find_iter(text).last();
                last_in(&text[..from]).or_else(|| last_in(text))
            }
        });
        let Some(offset) = found.map(|found| found.start()) else {
            return false;
        };
        self.touched = true;
        self.show(offset);
        true
    }

    fn show_line(&mut self, line: usize) {
        self.show(self.document.lines[line].bytes.start);
    }

    /// Puts the cursor on a byte of the text, opening the folds around it.
    fn show(&mut self, offset: usize) {
        let Document { lines, folded, .. } = &mut self.document;
        let after = lines.partition_point(|line| line.bytes.start <= offset);
        let (line, before) = (after.saturating_sub(1), folded.len());
        folded.retain(|&parent| parent >= line || parent + lines[parent].children < line);
        if folded.len() < before {
            self.lay_out(offset);
        }
        self.move_to(offset);
        self.centre = true;
    }

    fn offset(&self) -> usize {
        let row = self.rows.get(self.cursor.index);
        row.map_or(0, |row| row.bytes.start)
    }

    fn move_to(&mut self, offset: usize) {
        let after = self.rows.partition_point(|row| row.bytes.start <= offset);
        self.cursor.index = after.saturating_sub(1);
    }

    fn lay_out(&mut self, cursor_offset: usize) {
        self.rows.clear();
        for number in self.document.unfolded_lines() {
            let line = &self.document.lines[number];
            let (mut start, mut wanted) = (line.bytes.start, line.indent);
            loop {
                let indent = usize::from(wanted).min(self.width * 2 / 3);
                let rest = &self.document.text[start..line.bytes.end];
                let end = start + text::first_row(rest, self.width - indent);
                self.rows.push(PagerRow {
                    line: number,
                    indent,
                    bytes: start..end,
                });
                if end == line.bytes.end {
                    break;
                }
                (start, wanted) = (end, line.hang);
            }
        }
        self.move_to(cursor_offset);
    }
}
