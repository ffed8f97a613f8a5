//! Other tools' formats, in and out.

pub mod curl;
pub mod har;
pub mod log;
pub mod terraform;
