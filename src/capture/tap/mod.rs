//! Listens on the plugin protocol between Terraform and its providers.
//!
//! ```text
//! tfwire run (hub) -> command -> `terraform` on PATH (wrapper) -> becomes the real Terraform
//!        ^                                   |                          | gRPC
//!        +-------------- link ------------- host <----------------------+
//!                                            +-> a backup, should the host be killed
//!                                            +-> one provider (plugin) for each connection
//! ```
//!
//! The wrapper starts a host with that invocation's own environment, and tells Terraform to
//! reattach to the host's sockets. `docs/architecture.md` has the reasons.

mod addresses;
mod amendments;
pub mod at_hand;
mod backup;
mod conduit;
mod connection;
mod core_log;
mod decide;
mod hand_over;
mod host;
mod hub;
mod inbox;
mod installed;
mod intercept;
mod invocation;
mod kubeconfig;
mod lines;
mod link;
mod managers;
mod marking;
mod options;
mod plugin;
mod preflight;
mod provider_log;
mod rerun_notes;
mod restart;
mod shell;
mod stand_ins;
mod succession;
mod wrapper;

pub use hub::Tap;
pub use installed::InstalledProvider;
pub use options::TapOptions;
pub use plugin::HANDSHAKE;
pub use wrapper::run_if_wrapper;

/// Tells Terraform to connect to running providers instead of starting them.
const REATTACH: &str = "TF_REATTACH_PROVIDERS";
/// The programs that are wrapped.
const PROGRAMS: [&str; 2] = ["terraform", "tofu"];
/// Wrapped only to give it the user's own environment.
const TERRAGRUNT: &str = "terragrunt";
