//! The child process: its environment, and running it as if we were not there.

pub mod child;
pub mod environment;
pub mod pty;
#[cfg(unix)]
pub mod signals;
pub mod trust;
