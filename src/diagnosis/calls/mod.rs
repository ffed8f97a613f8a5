//! Terraform's calls and the provider's exchanges, each reduced to what ties it to the others.

pub mod digest;
pub mod ownership;
pub mod paging;
pub mod problem;
pub mod target;
pub mod time;
pub mod timeline;
pub mod triage;
pub mod unseen;
