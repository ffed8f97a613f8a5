//! What Terraform reads, writes and says: its working folder, plans, states and plugin protocol.

mod assignments;
pub mod hcl;
pub mod literals;
pub mod marks;
pub mod plans;
pub mod protocol;
pub mod roots;
pub mod sensitive;
pub mod source;
pub mod workspace;
