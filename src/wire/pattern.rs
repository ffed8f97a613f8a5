//! Regular expressions that are part of the program.

/// A `LazyLock` of the caller's `Regex`, for text or for bytes. No input can make a fixed pattern
/// invalid, and clippy checks literal ones, so a mistake stops the tests instead of matching nothing.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| {
            #[allow(clippy::expect_used, reason = "the pattern is fixed")]
            Regex::new($source).expect("a built-in pattern is valid")
        })
    };
}
pub(crate) use pattern;
