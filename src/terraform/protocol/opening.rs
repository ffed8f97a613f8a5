//! Brings a second provider process to where the first is just before it gets its block, so that
//! Terraform's connection can go on with that one.
//!
//! Nothing before the block has an effect: those calls ask for schemas, and validate.

use std::collections::HashSet;
use std::io::{self, Read, Write};

use super::frames::{self, END_STREAM, HEAD_SIZE, HEADERS, PREFACE, RST_STREAM, SETTINGS};

const PING: u8 = 6;
const ACK: u8 = 0x1;
/// After more, the first process may have granted larger windows than the second will.
const LARGEST: usize = 40 << 10;
/// Sets the table of headers to 0 bytes. Terraform never sees the entries of the repeated answers.
const NO_HEADER_TABLE: [u8; 6] = [0, 1, 0, 0, 0, 0];

/// What Terraform has sent on a connection so far.
#[derive(Default)]
pub struct Opening {
    sent: Vec<u8>,
    /// The streams that the provider has ended.
    pub(super) answered: HashSet<u32>,
}

impl Opening {
    /// Returns whether it can still be repeated.
    pub(super) fn add(&mut self, bytes: &[u8]) -> bool {
        self.sent.extend_from_slice(bytes);
        self.sent.len() <= LARGEST
    }

    /// Reads the answers that Terraform already has, and nothing after them.
    pub fn repeat(mut self, mut provider: impl Read + Write) -> io::Result<()> {
        let mut rest = self.sent.get(PREFACE.len()..).unwrap_or_default();
        let mut bytes = [PREFACE, &frames::encode(SETTINGS, 0, 0, &NO_HEADER_TABLE)].concat();
        while let Some(frame) = frames::split_off(&mut rest) {
            if frame.kind == RST_STREAM {
                self.answered.remove(&frame.stream);
            }
            // A gRPC server hangs up on a client that pings several times in a row.
            if frame.kind != PING {
                bytes.extend_from_slice(frame.whole);
            }
        }
        bytes.extend(frames::encode(PING, 0, 0, &[0; 8]));
        provider.write_all(&bytes)?;

        let mut has_read_all = false;
        while !has_read_all || !self.answered.is_empty() {
            let mut bytes = vec![0; HEAD_SIZE];
            provider.read_exact(&mut bytes)?;
            bytes.resize(frames::size(&bytes).unwrap_or(HEAD_SIZE), 0);
            provider.read_exact(&mut bytes[HEAD_SIZE..])?;
            let frame = frames::split_off(&mut &bytes[..]).ok_or(io::ErrorKind::InvalidData)?;
            has_read_all |= frame.kind == PING && frame.flags & ACK != 0;
            if frame.kind == HEADERS && frame.flags & END_STREAM != 0 {
                self.answered.remove(&frame.stream);
            }
        }
        Ok(())
    }
}
