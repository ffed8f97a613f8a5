//! Keeps captured text from giving orders to a terminal or to a CI runner.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::wire::pattern::pattern;

/// What JSON leaves raw and a terminal obeys; the start of a command that GitHub Actions and Azure
/// Pipelines obey anywhere; and one that GitHub obeys at the start of a line, styles aside.
const ORDERS: &str = concat!(
    r"(?P<character>[\u{7f}-\u{9f}\u{2028}-\u{202e}\u{2066}-\u{2069}])",
    r"|#(?P<anywhere>#(?:vso)?\[)",
    r"|(?m:^)(?P<indent>(?:\s|\x1b\[[0-9;]*m)*)(?P<leading>::[A-Za-z][A-Za-z-]+[ :])",
);

/// Passes text on line by line, with escapes that leave JSON's meaning as it was.
pub struct Escaping<W: Write> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Escaping<W> {
    pub fn new(out: W) -> Self {
        let line = Vec::new();
        Self { out, line }
    }

    fn pass_on(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&escaped(&self.line));
        self.line.clear();
        written
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
        if end > 0 {
            self.line.extend_from_slice(&bytes[..end]);
            self.pass_on()?;
        }
        self.line.extend_from_slice(&bytes[end..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on()?;
        self.out.flush()
    }
}

impl<W: Write> Drop for Escaping<W> {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

fn escaped(text: &[u8]) -> Cow<'_, [u8]> {
    static PATTERN: LazyLock<Regex> = pattern!(ORDERS);
    PATTERN.replace_all(text, |found: &Captures| {
        if let Some(character) = found.name("character") {
            let character = String::from_utf8_lossy(character.as_bytes());
            let escapes = character
                .chars()
                .map(|c| format!("\\u{:04x}", u32::from(c)));
            escapes.collect::<String>().into_bytes()
        } else if let Some(rest) = found.name("anywhere") {
            [b"#\\u0023", &rest.as_bytes()[1..]].concat()
        } else {
            [&found["indent"], b"\\", &found["leading"]].concat()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written a byte at a time, so that every sequence is split.
    fn written(text: &str) -> String {
        let mut bytes = Vec::new();
        let mut out = Escaping::new(&mut bytes);
        text.bytes().for_each(|b| out.write_all(&[b]).unwrap());
        drop(out);
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn json_keeps_its_meaning() {
        let value = serde_json::json!(["\u{9b}2J\u{202e}é", "\\###[error]x ##vso[task.x]"]);
        let text = written(&value.to_string());
        assert_eq!(
            text,
            r#"["\u009b2J\u202eé","\\##\u0023[error]x #\u0023vso[task.x]"]"#
        );
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&text).unwrap(),
            value
        );
    }

    #[test]
    fn no_line_starts_with_a_workflow_command() {
        assert_eq!(
            written("a ::error::x\n  \x1b[1m::error file=a::x\n::1 is up\n::add-mask::y"),
            "a ::error::x\n  \x1b[1m\\::error file=a::x\n::1 is up\n\\::add-mask::y"
        );
    }
}
