//! A position in a list that is longer than its pane.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    /// The first row in view.
    pub top: usize,
}

impl Cursor {
    pub fn step(&mut self, by: isize, length: usize) {
        let last = length.saturating_sub(1);
        self.index = self.index.saturating_add_signed(by).min(last);
    }

    /// The rows to draw, scrolled as little as it takes to show the cursor.
    pub fn window(&mut self, length: usize, height: usize) -> Range<usize> {
        self.step(0, length);
        let lowest = (self.index + 1).saturating_sub(height.max(1));
        self.top = self.top.clamp(lowest, self.index);
        self.top = self.top.min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }
}
