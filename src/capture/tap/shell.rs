//! The simple commands in a shell script, substituted ones included. Syntax that is not understood
//! comes out as words, which no list of known programs has.

use std::path::Path;

use crate::wire::value::name::Words;

/// Stands for text that is only known when the command runs.
pub const UNKNOWN: char = '\u{fffc}';
/// Words that a command follows.
const PREFIXES: Words = Words("! /usr/bin/env do elif else exec if nohup then time until while {");

pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// Where it begins in the script.
    pub start: usize,
}

impl Word {
    /// Whether it may stand before a command's program, as `then` and `A=b` do.
    pub fn is_prefix(&self) -> bool {
        let name = self.text.split_once('=').map(|(name, _)| name);
        PREFIXES.has(&self.text) || name.is_some_and(is_variable_name)
    }
}

pub fn is_variable_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn is_shell(program: &str) -> bool {
    let mut shells = ["sh", "bash", "dash", "zsh"].iter();
    shells.any(|name| Path::new(program).ends_with(name))
}

/// The program in a script's first line, and its options. One that `env` finds has no slash.
pub fn interpreter(script: &str) -> Option<(&str, Vec<&str>)> {
    let line = script.split('\n').next()?.strip_prefix("#!")?;
    let mut words = line.split([' ', '\t']).filter(|word| !word.is_empty());
    let program = words.find(|word| !word.ends_with("/env"))?;
    Some((program, words.collect()))
}

#[derive(Default)]
struct Level {
    words: Vec<Word>,
    word: Option<String>,
    start: Option<usize>,
    is_quoted: bool,
    /// Its words are the items of `name=(...)`, and no command.
    is_array: bool,
    /// What ends this substitution or subshell.
    closer: Option<char>,
}

impl Level {
    fn push(&mut self, character: char) {
        self.word.get_or_insert_default().push(character);
    }

    fn end_word(&mut self) {
        let word = self.word.take().zip(self.start.take());
        (self.words).extend(word.map(|(text, start)| Word { text, start }));
    }

    fn end_command(&mut self) -> Option<Vec<Word>> {
        self.end_word();
        let words = std::mem::take(&mut self.words);
        (!self.is_array).then_some(words)
    }
}

pub fn commands(script: &str) -> Vec<Vec<Word>> {
    let (mut commands, mut outer, mut level) = (Vec::new(), Vec::new(), Level::default());
    let mut characters = script.char_indices().peekable();
    let mut previous = ' ';
    while let Some((at, character)) = characters.next() {
        level.start.get_or_insert(at);
        match character {
            '\\' => match characters.next() {
                Some((_, '\n')) | None => {}
                Some((_, next)) => level.push(next),
            },
            _ if Some(character) == level.closer && !level.is_quoted => {
                commands.extend(level.end_command());
                level = outer.pop().unwrap_or_default();
            }
            '(' | '`' if character == '`' || previous == '$' || !level.is_quoted => {
                if character == '`' || previous == '$' {
                    level.push(UNKNOWN);
                }
                outer.push(std::mem::take(&mut level));
                level.is_array = character == '(' && previous == '=';
                level.closer = Some(if character == '`' { '`' } else { ')' });
            }
            '"' => level.is_quoted = !level.is_quoted,
            _ if level.is_quoted => level.push(character),
            '\'' => (characters.by_ref().take_while(|(_, next)| *next != '\''))
                .for_each(|(_, next)| level.push(next)),
            '#' if level.word.is_none() => {
                while characters.next_if(|(_, next)| *next != '\n').is_some() {}
            }
            '&' if matches!(previous, '>' | '<') => level.push(character),
            ';' | '&' | '|' | '\n' | ')' => commands.extend(level.end_command()),
            ' ' | '\t' | '\r' => level.end_word(),
            _ => level.push(character),
        }
        previous = character;
    }
    outer.push(level);
    commands.extend(outer.iter_mut().filter_map(Level::end_command));
    commands
}
