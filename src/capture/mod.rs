//! Sockets and processes: what turns a running command into events.

pub mod interception;
pub mod process;
pub mod proxy;
#[cfg(unix)]
pub mod sandbox;
#[cfg(unix)]
pub mod steering;
#[cfg(unix)]
pub mod tap;
pub mod tls;
