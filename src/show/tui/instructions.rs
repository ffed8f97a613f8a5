//! How to send traffic to a standing proxy, short enough for a small screen.

use std::ffi::OsString;

use indexmap::IndexMap;

/// Commands for a POSIX shell that set the variables, in lines of at most `width` columns that can
/// be pasted as they stand. A value is written once, and further variables refer to the first.
pub fn exports(environment: &[(OsString, OsString)], width: usize) -> Vec<String> {
    let width = width.max(40) - " \\".len();
    let mut by_value = IndexMap::<_, Vec<_>>::new();
    for (name, value) in environment {
        let names = by_value.entry(value.to_string_lossy()).or_default();
        names.push(name.to_string_lossy());
    }
    let mut lines = Vec::new();
    for (value, names) in &by_value {
        let mut line = format!("export {}=", names[0]);
        let mut rest = &**value;
        loop {
            // Each piece is quoted by itself, since a backslash does not continue a line in quotes.
            let piece = longest_piece(rest, width.saturating_sub(line.len()));
            line += &quote(piece);
            rest = &rest[piece.len()..];
            if rest.is_empty() {
                break;
            }
            lines.push(std::mem::take(&mut line) + "\\");
        }
        for (index, name) in names[1..].iter().enumerate() {
            let assignment = format!("{name}=\"${}\"", names[0]);
            let joint = if index == 0 { "; export " } else { " " };
            if line.len() + joint.len() + assignment.len() > width {
                lines.push(std::mem::replace(&mut line, "export ".to_owned()));
            } else {
                line += joint;
            }
            line += &assignment;
        }
        lines.push(line);
    }
    lines
}

fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// At least one character, if there is one.
fn longest_piece(text: &str, room: usize) -> &str {
    let ends = text
        .char_indices()
        .map(|(at, character)| at + character.len_utf8());
    let fitting = ends
        .enumerate()
        .take_while(|(index, end)| *index == 0 || quote(&text[..*end]).len() <= room);
    &text[..fitting.last().map_or(0, |(_, end)| end)]
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_the_wrapped_lines_as_the_same_variables() {
        let long = "/home/o'brien/$(true) é/".repeat(9);
        let pairs = [
            ("A", &*long),
            ("B", "x"),
            ("A2", &long),
            ("B2", "x"),
            ("C", ""),
        ];
        let lines = exports(&pairs.map(|(name, value)| (name.into(), value.into())), 80);
        assert!(lines.iter().all(|line| line.len() <= 80), "{lines:?}");
        let script = lines.join("\n") + "\nexec env";
        let output = std::process::Command::new("sh")
            .args(["-c", &script])
            .output()
            .unwrap();
        let variables = String::from_utf8(output.stdout).unwrap();
        for (name, value) in pairs {
            assert!(
                variables
                    .lines()
                    .any(|line| line == format!("{name}={value}")),
                "{name}"
            );
        }
    }
}
