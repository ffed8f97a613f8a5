//! Real Terraform, providers and servers, as installed by `scripts/install-lab`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod aws;
mod kubernetes;
mod replay;
mod tap;
mod tui;
mod vault;
