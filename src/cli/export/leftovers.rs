//! The list of what masking left, for the user to review.

use crate::cli::say;
use crate::mask::{Leftover, Remedy};
use crate::show::document::text;

const MAX_LEFTOVERS: usize = 20;

/// Shows only the start of a value, since standard error may be a public log.
pub fn list(places: &[Leftover]) {
    if places.is_empty() {
        return;
    }
    let count = text::count(places.len(), "place");
    let mut lines = vec![format!(
        "random-looking values are left in {count}. If one is a secret, export again with its flag:"
    )];
    for place in places.iter().take(MAX_LEFTOVERS) {
        let (flag, argument) = match &place.remedy {
            Remedy::Field(name) => ("--redact-field", name),
            Remedy::Pattern(pattern) => ("--redact-pattern", pattern),
        };
        let more = match place.count {
            1 => String::new(),
            count => format!(", and {} more", count - 1),
        };
        let Leftover {
            source,
            name,
            start,
            length,
            ..
        } = place;
        let (source, name) = (text::keep_end(source, 40), text::keep_end(name, 40));
        let what = format!("{source}, {name}: {start}… ({length} characters){more}");
        let argument = shlex::try_quote(argument).unwrap_or_default();
        lines.push(format!("  {}  {flag} {argument}", text::pad(what, 68)));
    }
    if let Some(more @ 1..) = places.len().checked_sub(MAX_LEFTOVERS) {
        lines.push(format!(
            "  and {more} more. See them with a narrower --filter or --resource."
        ));
    }
    say(lines.join("\n"));
}
