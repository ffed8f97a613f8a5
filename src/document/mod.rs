//! Exchanges, findings and resources laid out for reading. The terminal, the TUI, Markdown and
//! HTML present the same documents.

mod comparison;
mod excerpt;
mod finding;
mod lines;
mod message;
mod resource;
pub mod text;
mod timing;
mod tone;
mod tree;

pub use comparison::{change, comparison};
pub use finding::{coverage, finding, findings};
pub use lines::Document;
pub use message::{Annotation, annotations, message};
pub use resource::resource;
pub use timing::timing;
pub use tone::{Tone, outcome, symbol};

pub fn remark(tone: Tone, text: &str) -> Document {
    let mut document = Document::default();
    document.paragraph(tone, text);
    document
}
