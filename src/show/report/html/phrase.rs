//! Text on the page. The templates escape it; this makes it printable, and says where it may break.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::show::document::Tone;
use crate::show::document::text::printable;

#[derive(Clone, Default, PartialEq, Eq, Hash, Template)]
#[template(path = "phrase.html")]
pub struct Phrase {
    /// Each with whether it is code, and split where a line may break.
    parts: Vec<(bool, Vec<String>)>,
}

impl HtmlSafe for Phrase {}

impl Phrase {
    /// Shown just as it is.
    pub fn literal(text: &str) -> Self {
        let parts = vec![(false, pieces(text))];
        Self { parts }
    }

    /// A sentence of tfwire's, in which backticks enclose code.
    pub fn prose(text: &str) -> Self {
        if text.matches('`').count() % 2 == 1 {
            return Self::literal(text);
        }
        let parts = text.split('`').enumerate();
        let parts = parts.map(|(index, part)| (index % 2 == 1, pieces(part)));
        Self {
            parts: parts.collect(),
        }
    }
}

/// A long name breaks after a dot, a slash or an underscore, and not within a word.
fn pieces(text: &str) -> Vec<String> {
    const SHORT_WORD: usize = 20;
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    for word in printable(text).split_inclusive(' ') {
        for (index, part) in word.split_inclusive(['.', '/', '_']).enumerate() {
            if index > 0 && word.len() > SHORT_WORD {
                pieces.push(std::mem::take(&mut piece));
            }
            piece += part;
        }
    }
    pieces.push(piece);
    pieces
}

/// The name of a tone in `page.css`.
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
