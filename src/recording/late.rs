//! Takes a secret out of the lines that were written before it was recognised, at once and in place.
//! No line moves, so that readers keep their places.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use aho_corasick::AhoCorasick;

use super::line;
use crate::mask::Redactor;
use crate::model::event::Event;

/// Every second run of five bytes is noted, so any text of six has one that is.
const GRAM: usize = 5;
const STRIDE: usize = 2;
const BITS: u32 = 24;

/// Says of most new secrets that they are not in the file, without reading it.
pub struct Written(Vec<u64>);

impl Default for Written {
    fn default() -> Self {
        Self(vec![0; 1 << (BITS - 6)])
    }
}

impl Written {
    pub fn add(&mut self, line: &[u8]) {
        for (word, bit) in slots(line) {
            self.0[word] |= bit;
        }
    }

    pub fn may_hold(&self, text: &[u8]) -> bool {
        let is_noted = |(word, bit): (usize, u64)| self.0[word] & bit != 0;
        (0..STRIDE).any(|skipped| slots(text.get(skipped..).unwrap_or_default()).all(is_noted))
    }
}

fn slots(bytes: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    bytes
        .array_windows::<GRAM>()
        .step_by(STRIDE)
        .map(|&[a, b, c, d, e]| {
            let hash = u64::from_le_bytes([a, b, c, d, e, 0, 0, 0])
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                >> (64 - BITS);
            (hash as usize / 64, 1 << (hash % 64))
        })
}

/// Masks each line that has one of the `secrets`. Where that makes it longer, the secrets are only
/// struck out, and `originals` gets its event, by the line's start, for the copy at the end.
pub fn mask_in_place(
    path: &Path,
    secrets: &[Vec<u8>],
    redactor: &mut Redactor,
    originals: &mut HashMap<u64, Event>,
) -> io::Result<()> {
    let search = AhoCorasick::new(secrets).map_err(io::Error::other)?;
    let mut file = File::options().write(true).open(path)?;
    let mut lines = BufReader::with_capacity(128 << 10, File::open(path)?);
    let (mut end, mut old) = (lines.skip_until(b'\n')? as u64, Vec::new());
    while lines.read_until(b'\n', &mut old)? > 0 {
        let start = end;
        end += old.len() as u64;
        old.pop();
        if search.is_match(&old)
            && let Some(event) = line::parse_event(&old)?
        {
            let mut masked = event.clone();
            redactor.mask(&mut masked);
            let mut new = serde_json::to_vec(&masked)?;
            if new.len() > old.len() {
                new = struck_out(&old, &search);
                originals.entry(start).or_insert(event);
            }
            new.resize(old.len(), b' ');
            file.seek(SeekFrom::Start(start))?;
            file.write_all(&new)?;
        }
        old.clear();
    }
    Ok(())
}

/// With a digit, which is valid in a string, a number and base64. A line that it would damage is emptied.
fn struck_out(line: &[u8], search: &AhoCorasick) -> Vec<u8> {
    let mut struck = line.to_vec();
    for found in search.find_overlapping_iter(line) {
        struck[found.range()].fill(b'1');
    }
    match line::parse_event(&struck) {
        Ok(Some(_)) => struck,
        _ => Vec::new(),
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
        fn no_text_that_was_written_is_missed(before in "[a-z]{0,9}", secret in "[a-z]{6,12}") {
            let mut written = Written::default();
            prop_assert!(!written.may_hold(secret.as_bytes()));
            written.add(format!("{before}{secret}").as_bytes());
            prop_assert!(written.may_hold(secret.as_bytes()));
        }
    }
}
