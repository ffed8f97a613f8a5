//! Serves a run's traffic, unrecorded, after the process that recorded it has died.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use super::command::Outlet;
use super::proxy_args::ProxyArgs;
use super::surroundings;
use crate::capture::process::descendants::Descendants;
use crate::capture::process::supervisor::worker::Standby;
use crate::capture::proxy::{self, Proxy};
use crate::capture::tls::Authority;
use crate::cli::settings::Settings;

pub fn serve(args: &ProxyArgs, standby: &Standby) -> anyhow::Result<ExitCode> {
    let (takeover, listener) = (&standby.takeover, standby.listener.try_clone()?);
    let (settings, address) = (Settings::load().unwrap_or_default(), listener.local_addr()?);
    // A file that was given as a pipe cannot be read twice. Its hosts are then tunnelled.
    let without_files = ProxyArgs {
        upstream_ca: Vec::new(),
        client_cert: Vec::new(),
        ..args.clone()
    };
    let network = args.network(&settings, address);
    let settings = proxy::ProxySettings {
        connections: surroundings::connection_limit(false)?,
        authority: Authority::open(&takeover.ca_folder)?,
        private_authority: Authority::temporary()?.0,
        password: Some(takeover.password.clone()),
        network: network.or_else(|_| without_files.network(&settings, address))?,
        objection_to_untapped: takeover.objection_to_untapped.clone(),
        is_for_command: false,
        hook: None,
    };
    let proxy = Proxy::start(listener, settings, Arc::new(Outlet::default()))?;
    standby.wait_for_front();
    Descendants::with_password(&takeover.password)
        .outwait(|| !proxy.falls_idle_within(Duration::ZERO));
    for folder in &takeover.leftovers {
        let _ = std::fs::remove_dir_all(folder);
    }
    Ok(ExitCode::SUCCESS)
}
