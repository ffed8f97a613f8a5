//! Splits bytes that come in pieces into lines.

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Shows `visit` each line that these bytes finish, without its line break.
    pub fn feed(&mut self, bytes: &[u8], mut visit: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            let line = &bytes[std::mem::replace(&mut start, end + 1)..end];
            if self.unfinished.is_empty() {
                visit(line);
            } else {
                self.unfinished.extend_from_slice(line);
                visit(&std::mem::take(&mut self.unfinished));
            }
        }
        self.unfinished.extend_from_slice(&bytes[start..]);
    }

    pub fn is_within_line(&self) -> bool {
        !self.unfinished.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::body::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_does_not_matter_where_the_pieces_end(pieces in prop::collection::vec("[ab\n]{0,5}", 0..12)) {
            let (mut lines, mut seen) = (Lines::default(), Vec::new());
            for piece in &pieces {
                lines.feed(piece.as_bytes(), |line| seen.push(String::from_utf8(line.into()).unwrap()));
            }
            let whole = pieces.concat();
            let mut expected = Vec::from_iter(whole.split('\n'));
            prop_assert_eq!(lines.is_within_line(), expected.pop() != Some(""));
            prop_assert_eq!(seen, expected);
        }
    }
}
