//! A line of text being typed in the footer.

use crossterm::event::{KeyCode, KeyEvent};

use super::keymap;

pub struct Prompt {
    pub purpose: PromptPurpose,
    /// The text on either side of the cursor.
    pub before: String,
    pub after: String,
}

pub enum PromptPurpose {
    /// With the filter to return to.
    Filter(String),
    Search,
    /// With what to write.
    Save(Vec<u8>),
}

impl Prompt {
    pub fn new(purpose: PromptPurpose, text: String) -> Self {
        Self {
            purpose,
            before: text,
            after: String::new(),
        }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn insert(&mut self, text: &str) {
        self.before.extend(text.chars().filter(|c| !c.is_control()));
    }

    pub fn edit(&mut self, key: KeyEvent) {
        let Self { before, after, .. } = self;
        match (keymap::name(key).as_deref(), key.code) {
            (Some("Backspace" | "^h"), _) => drop(before.pop()),
            (_, KeyCode::Delete) if !after.is_empty() => drop(after.remove(0)),
            (_, KeyCode::Left) => before.pop().into_iter().for_each(|c| after.insert(0, c)),
            (_, KeyCode::Right) if !after.is_empty() => before.push(after.remove(0)),
            (Some("Home" | "^a"), _) => after.insert_str(0, &std::mem::take(before)),
            (Some("End" | "^e"), _) => before.push_str(&std::mem::take(after)),
            (Some("^u"), _) => before.clear(),
            (Some("^w"), _) => before.truncate(before.trim_end().rfind(' ').map_or(0, |at| at + 1)),
            (Some(name), KeyCode::Char(_)) if name.starts_with('^') && name.len() > 1 => {}
            (_, KeyCode::Char(character)) => before.push(character),
            _ => {}
        }
    }
}
