//! HTTP Archive 1.2.

mod read;

pub use read::read;
