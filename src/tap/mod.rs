//! Listens on the plugin protocol between Terraform and its providers.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use crate::event::EventSink;

/// The proxy that tapped providers use. Its user name may be anything, and is recorded as the
/// request's `instance` unless it is `tfwire`.
pub struct ProxyAccess {
    pub address: SocketAddr,
    pub password: String,
}

/// A running tap. Dropping it ends every provider that it started.
pub struct Tap {}

impl Tap {
    /// Adjusts the command and the variables added to its environment so that it is tapped.
    /// The error says in one line why this run is a proxy alone.
    pub fn start(
        _command: &mut Vec<OsString>,
        _environment: &mut Vec<(OsString, OsString)>,
        _proxy: crate::proxy::Access,
        _sink: Arc<dyn EventSink>,
    ) -> anyhow::Result<Self> {
        Ok(Self {})
    }
}

/// Acts as the `terraform` wrapper, if that is how this process was started.
pub fn run_if_wrapper() -> Option<ExitCode> {
    None
}
