//! The child process.

pub mod pty;
