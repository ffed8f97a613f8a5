//! The built binary against files and servers on loopback.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod ca;
mod cassettes;
mod descriptions;
mod diagnosis;
mod diff;
mod experiments;
mod faults;
mod files;
mod har;
mod lifetime;
mod logs;
mod network;
mod pasted;
mod peers;
mod pki;
mod proxy;
mod recording;
mod replay;
mod reports;
mod run;
mod scenarios;
mod schemas;
mod settings;
mod suites;
mod support;
mod wire;
