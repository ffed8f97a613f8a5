//! The simple commands in a shell script, substituted ones included. Syntax that is not understood
//! comes out as words, which no list of known programs has.

/// Stands for text that is only known when the command runs.
pub const UNKNOWN: char = '\u{fffc}';

#[derive(Default)]
struct Level {
    words: Vec<String>,
    word: Option<String>,
    is_quoted: bool,
    /// What ends this substitution or subshell.
    closer: Option<char>,
}

impl Level {
    fn push(&mut self, character: char) {
        self.word.get_or_insert_default().push(character);
    }

    fn end_command(&mut self) -> Vec<String> {
        self.words.extend(self.word.take());
        std::mem::take(&mut self.words)
    }
}

pub fn commands(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut outer, mut level) = (Vec::new(), Vec::new(), Level::default());
    let mut characters = script.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        match character {
            '\\' => (characters.next().filter(|next| *next != '\n').into_iter())
                .for_each(|next| level.push(next)),
            _ if Some(character) == level.closer && !level.is_quoted => {
                commands.push(level.end_command());
                level = outer.pop().unwrap_or_default();
            }
            '(' | '`' if character == '`' || previous == '$' || !level.is_quoted => {
                if character == '`' || previous == '$' {
                    level.push(UNKNOWN);
                }
                outer.push(std::mem::take(&mut level));
                level.closer = Some(if character == '`' { '`' } else { ')' });
            }
            '"' => level.is_quoted = !level.is_quoted,
            _ if level.is_quoted => level.push(character),
            '\'' => (characters.by_ref().take_while(|next| *next != '\''))
                .for_each(|next| level.push(next)),
            '#' if level.word.is_none() => while characters.next_if(|c| *c != '\n').is_some() {},
            '&' if matches!(previous, '>' | '<') => level.push(character),
            ';' | '&' | '|' | '\n' | ')' => commands.push(level.end_command()),
            ' ' | '\t' | '\r' => level.words.extend(level.word.take()),
            _ => level.push(character),
        }
        previous = character;
    }
    outer.push(level);
    commands.extend(outer.iter_mut().map(Level::end_command));
    commands
}
