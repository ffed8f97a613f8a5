//! Keeps a replay from every real server: by a seal, or else by not starting a command that would
//! go round the proxy.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::bail;
use indexmap::IndexSet;

use super::say;
use crate::capture::interception::ProviderInspection;
use crate::capture::process::variables::{Environment, Variables};
use crate::capture::proxy::{Access, Parents, Target};
#[cfg(unix)]
use crate::capture::steering::Seal;
use crate::model::traffic::Traffic;
use crate::rerun::repro::provider_blocks;
use crate::terraform::workspace::Arguments;

/// Returns whether the command will be sealed. Fails if it will not, and would reach a server.
pub fn decide(
    is_wanted: bool,
    recorded: &dyn Traffic,
    command: &[OsString],
) -> anyhow::Result<bool> {
    let why = match is_wanted.then(obstacle) {
        Some(None) => return Ok(true),
        Some(Some(why)) => why,
        None => "--no-seal was given".into(),
    };
    let words = command.get(1..).unwrap_or_default();
    let folder = Arguments::parse(words, &|name| std::env::var_os(name)).directory;
    if let Some(way) = way_round_the_proxy(recorded, &folder, &Environment::inherited()) {
        bail!("this replay would reach a real server, and cannot be sealed ({why}): {way}");
    }
    say(format_args!(
        "this replay is not sealed ({why}). A client that ignores HTTPS_PROXY can reach a real server, so give it no real credentials."
    ));
    Ok(false)
}

fn obstacle() -> Option<String> {
    #[cfg(unix)]
    return Seal::ensure_available().err().map(|why| why.to_string());
    #[cfg(not(unix))]
    Some("that needs Linux".into())
}

/// Has the process that starts the command seal it.
pub fn ask_for(
    proxy: Access,
    hub: Option<PathBuf>,
    environment: &mut Variables,
) -> anyhow::Result<()> {
    #[cfg(unix)]
    environment.push(Seal { proxy, hub }.to_variable()?);
    Ok(())
}

/// To be called by the thread that starts the command.
pub fn close(environment: &[(OsString, OsString)]) -> anyhow::Result<()> {
    #[cfg(unix)]
    Seal::close_if_in(environment)?;
    Ok(())
}

/// As far as the root module's literals and the environment tell. The plugin tap sees the rest.
fn way_round_the_proxy(
    recorded: &dyn Traffic,
    folder: &Path,
    environment: &Environment,
) -> Option<String> {
    let hosts =
        IndexSet::<_>::from_iter(recorded.summaries().iter().map(|own| own.url.authority()));
    let is_exempt = |host: &&str| {
        let target = host
            .parse()
            .ok()
            .and_then(|own| Target::new(&own, Some(443)));
        target.is_some_and(|own| Parents::is_exempt(|name| environment.text(name), &own))
    };
    if let Some(host) = hosts.into_iter().find(is_exempt) {
        return Some(format!("NO_PROXY covers {host}. Unset it"));
    }
    let variables = environment.variables();
    recorded.providers().iter().find_map(|provider| {
        let inspection = ProviderInspection {
            source: &provider.source,
            program: "".as_ref(),
            directory: folder,
            variables: &variables,
            ours: &[],
        };
        let blocks = provider_blocks::read(folder, &provider.source);
        let way = inspection.way_round_the_proxy(
            &blocks
                .iter()
                .map(|own| own.settings.value.clone())
                .collect(),
        )?;
        Some(format!("{}: {way}", provider.source))
    })
}
