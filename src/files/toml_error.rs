//! Messages about a TOML file that a user wrote.

use anyhow::anyhow;

use crate::wire::value::spelling;

/// One line with the place, and for a mistyped key the one that was meant.
pub fn explain(file: &str, text: &str, error: &toml::de::Error) -> anyhow::Error {
    let place = place(file, text, error);
    let Some((key, known)) = unknown_key(error) else {
        return anyhow!("{place}: {}", error.message().trim());
    };
    let usual = key.to_ascii_lowercase().replace('_', "-");
    match spelling::closest(&usual, known.iter().copied()) {
        Some(meant) => anyhow!("{place}: unknown key `{key}`. Did you mean `{meant}`?"),
        None => anyhow!(
            "{place}: unknown key `{key}`. The keys here are: {}",
            known.join(", ")
        ),
    }
}

/// Such as `tfwire.toml:3`.
pub fn place(file: &str, text: &str, error: &toml::de::Error) -> String {
    let offset = error.span().map_or(0, |span| span.start);
    format!("{file}:{}", line_at(text, offset))
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text.get(..offset).unwrap_or_default().matches('\n').count() + 1
}

/// The key that the error is about, and those that are known in its place.
pub fn unknown_key(error: &toml::de::Error) -> Option<(&str, Vec<&str>)> {
    let rest = error.message().trim().strip_prefix("unknown field")?;
    let mut names = rest.split('`').skip(1).step_by(2);
    Some((names.next()?, names.collect()))
}
