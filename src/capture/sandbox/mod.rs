//! Runs a provider where it can reach nothing but tfwire.
//!
//! ```text
//! tfwire audit <-- open sockets -- keeper (new user, mount, network, IPC and host namespaces)
//!                                    +-> the provider (first process of a new PID namespace)
//! ```
//!
//! No folder is shared. The keeper makes the listeners that stand for the API, connects to the
//! provider's socket, and hands those over as open files.

mod api;
mod grpc;
#[cfg(target_os = "linux")]
mod isolation;
mod keeper;
mod provider;

pub use keeper::{SandboxContents, run_if_keeper};
pub use provider::SandboxedProvider;
