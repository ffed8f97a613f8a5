//! The child process: its environment, and running it as if we were not there.

#[cfg(unix)]
pub mod channel;
pub mod child;
pub mod descendants;
pub mod environment;
pub mod marks;
pub mod program;
pub mod pty;
pub mod scratch;
#[cfg(unix)]
pub mod signals;
#[cfg(unix)]
pub mod supervisor;
pub mod tool_roots;
pub mod trust;
pub mod variables;
