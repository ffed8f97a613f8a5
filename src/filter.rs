//! The query language of `/` and `show --filter`.
