//! The built binary against files and servers on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bodies;
mod demo;
mod diagnosis;
mod logs;
mod pki;
mod proxy;
mod recording;
mod replay;
mod reports;
mod run;
mod schemas;
mod support;
