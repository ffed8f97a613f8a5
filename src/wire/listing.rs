//! A list of names in one line of a message.

/// Such as `a, b and 3 more`.
pub fn some_of<'a>(all: impl ExactSizeIterator<Item = &'a str>, named: usize) -> String {
    let more = all.len().saturating_sub(named);
    let listed = Vec::from_iter(all.take(named)).join(", ");
    match more {
        0 => listed,
        _ => format!("{listed} and {more} more"),
    }
}
