//! Why a call failed: by Terraform's contract with providers, a crash, or a wait that never ended.

pub mod contract;
pub mod crash;
pub mod likeness;
pub mod named;
pub mod polling;
