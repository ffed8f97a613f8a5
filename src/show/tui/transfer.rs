//! Copying to the clipboard and saving to files.

use std::io::{self, Write};
use std::path::Path;

use super::app::{App, LoopEffect, Overlay, TrafficSource};
use super::keymap::KeyAction;
use super::prompt::{Prompt, PromptPurpose};
use crate::model::exchange::{Exchange, Side};
use crate::model::traffic::Traffic;
use crate::recording;
use crate::recording::formats::curl;
use crate::show::document::text;

/// Terminals silently drop much longer OSC 52 sequences.
const CLIPBOARD_BYTES: usize = 72 << 10;

/// Something to copy or save.
struct Extract {
    description: String,
    file_name: String,
    content: Vec<u8>,
}

impl App {
    pub(super) fn transfer(&mut self, action: KeyAction) -> Option<LoopEffect> {
        let selected = self.rows.selected();
        let exchange = selected.and_then(|id| self.recording.exchange(id));
        let extract = match (action, &exchange, &self.source) {
            (KeyAction::CopyCurl | KeyAction::SaveCurl, Some(exchange), _) => as_curl(exchange),
            (KeyAction::CopyBody | KeyAction::SaveBody, Some(exchange), _) => {
                body(exchange, self.shown_tab().side().unwrap_or(Side::Response))
            }
            (KeyAction::CopyCurl, None, TrafficSource::Proxy { instructions, .. }) => {
                let lines = instructions.join("\n") + "\n";
                self.say("Copied. Paste it into the shell that will run Terraform");
                return Some(LoopEffect::Copy(lines));
            }
            _ => return None,
        };
        let description = extract.description.clone();
        if extract.content.is_empty() {
            self.complain(format!("There is nothing in {description}"));
        } else if matches!(action, KeyAction::SaveCurl | KeyAction::SaveBody) {
            let prompt = Prompt::new(PromptPurpose::Save(extract.content), extract.file_name);
            self.overlay = Some(Overlay::Prompt(prompt));
        } else if extract.content.len() <= CLIPBOARD_BYTES
            && let Ok(text) = String::from_utf8(extract.content)
        {
            self.say(format!("Copied {description}"));
            return Some(LoopEffect::Copy(text));
        } else {
            self.complain("That is binary, or too large for the clipboard. Save it with s or S");
        }
        None
    }

    pub(super) fn save(&mut self, name: &str, content: &[u8]) -> Result<(), String> {
        let name = name.trim();
        let created = recording::create_private(Path::new(name));
        let written = created.and_then(|mut file| file.write_all(content));
        written.map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => format!("{name} already exists. Choose another name"),
            _ => format!("Cannot write {name}: {error}"),
        })?;
        let size = text::size(content.len() as u64);
        self.say(format!("Saved {size} to {name}"));
        Ok(())
    }
}

fn as_curl(exchange: &Exchange) -> Extract {
    let id = exchange.id();
    Extract {
        description: format!("{id} as curl"),
        file_name: format!("request-{}.sh", id.0),
        content: format!("{}\n", curl::command(&exchange.request).trim_end()).into(),
    }
}

fn body(exchange: &Exchange, side: Side) -> Extract {
    let id = exchange.id();
    let name = match side {
        Side::Request => "request",
        Side::Response => "response",
    };
    let message = exchange.message(side);
    let media_type = message.and_then(|(headers, _)| headers.media_type());
    let mut extensions = ["json", "xml", "yaml", "html"].into_iter();
    let extension = extensions.find(|e| media_type.as_ref().is_some_and(|t| t.contains(e)));
    Extract {
        description: format!("the {name} body of {id}"),
        file_name: format!("{name}-{}.{}", id.0, extension.unwrap_or("body")),
        content: message.map_or_else(Vec::new, |(_, body)| body.content.to_vec()),
    }
}
