//! Real Terraform, providers and servers, as installed by `scripts/install-lab`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod acme;
mod audit;
mod aws;
mod backend;
mod browser;
mod calls;
mod chaos;
mod consul;
mod experiments;
mod harmless;
mod healthy;
mod html;
mod kubernetes;
mod lab;
mod locations;
mod logs;
mod paired;
mod places;
mod plans;
mod planted;
mod project;
mod questions;
mod recipes;
mod replay;
mod repro;
mod sealed;
mod secrets;
mod stack;
mod tap;
mod tui;
mod unseen;
mod vault;

#[path = "../cli/large_run.rs"]
mod large_run;
#[allow(dead_code, reason = "shared with the other suite")]
#[path = "../cli/peers.rs"]
mod peers;
#[path = "../cli/pki.rs"]
mod pki;
#[allow(dead_code, reason = "shared with the other suite")]
#[path = "../cli/support.rs"]
mod support;
