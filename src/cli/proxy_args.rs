//! The options that say where the proxy listens and how it reaches APIs.

use std::env;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::say;
use crate::capture::process::trust;
use crate::capture::proxy::{HostPattern, Network, Parents, Target};
use crate::capture::tls::{self, Identity, Trust};
use crate::cli::settings::Settings;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Proxy", about = None, long_about = None)]
pub struct ProxyArgs {
    /// The port to listen on [default: a free one for a command, otherwise 8080]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,

    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDR")]
    pub bind: Option<IpAddr>,

    /// Where the CA lives [default: tfwire in your data folder]
    #[arg(long, value_name = "DIR")]
    pub ca_dir: Option<PathBuf>,

    /// Dial there instead, keeping the name for TLS and Host; HOST is a glob
    #[arg(long, value_name = "HOST=ADDR:PORT", value_parser = for_host::<Target>)]
    pub connect_to: Vec<(HostPattern, Target)>,

    /// Also trust the CAs in this PEM file when verifying APIs
    #[arg(long, value_name = "FILE")]
    pub upstream_ca: Vec<PathBuf>,

    /// Do not verify the APIs' certificates
    #[arg(long)]
    pub insecure: bool,

    /// Present this PEM key and certificate to HOST, or `none` to decrypt without one
    #[arg(long, value_name = "HOST=FILE", value_parser = for_host::<PathBuf>)]
    pub client_cert: Vec<(HostPattern, PathBuf)>,

    /// Tunnel this host without decrypting it
    #[arg(long, value_name = "HOST")]
    pub passthrough: Vec<HostPattern>,
}

fn for_host<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<(HostPattern, T), String> {
    let (host, value) = text
        .split_once('=')
        .ok_or("it needs `HOST=` in front; `*=` is every host")?;
    Ok((
        host.parse()?,
        value.parse().map_err(|error: T::Err| error.to_string())?,
    ))
}

impl ProxyArgs {
    pub fn listen(&self, port: u16) -> anyhow::Result<TcpListener> {
        let address = SocketAddr::new(self.bind.unwrap_or(Ipv4Addr::LOCALHOST.into()), port);
        TcpListener::bind(address).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => {
                anyhow!("port {port} is in use. Choose another with --port, or 0 for any free one")
            }
            _ => anyhow!("cannot listen on {address}: {error}. Check --bind and --port"),
        })
    }

    pub fn ca_folder(&self) -> anyhow::Result<PathBuf> {
        self.ca_dir.clone().map_or_else(tls::default_folder, Ok)
    }

    /// `address` is where we listen.
    pub fn network(&self, settings: &Settings, address: SocketAddr) -> anyhow::Result<Network> {
        let mut passthrough = self.passthrough.clone();
        for pattern in &settings.passthrough {
            passthrough.push(
                pattern
                    .parse()
                    .map_err(|e| anyhow!("tfwire.toml: passthrough: {e}"))?,
            );
        }
        let identities = self.client_cert.iter().map(|(host, path)| {
            let identity = (path != Path::new("none"))
                .then(|| Identity::read(path))
                .transpose();
            anyhow::Ok((host.clone(), identity.context("--client-cert")?))
        });
        let (trust, common_trust) = self.trust()?;
        Ok(Network {
            trust: Arc::new(trust),
            common_trust: common_trust.map(Arc::new),
            parents: Parents::from_variables(|name| env::var(name).ok(), address)?,
            connect_to: self.connect_to.clone(),
            identities: identities.collect::<Result<_, _>>()?,
            passthrough,
        })
    }

    /// With the roots of single providers, and without them if there are any.
    fn trust(&self) -> anyhow::Result<(Trust, Option<Trust>)> {
        let mut roots = trust::hidden_system_roots(&|name| env::var_os(name));
        for path in &self.upstream_ca {
            roots.extend(tls::read_certificates(path).context("--upstream-ca")?);
        }
        if self.insecure {
            say(
                "WARNING: --insecure: API certificates are NOT verified, so an impostor could read your credentials.",
            );
            return Ok((Trust::everyone(), None));
        }
        let of_providers = trust::providers_roots(&|name| env::var_os(name));
        let common = (!of_providers.is_empty()).then(|| Trust::system_and(roots.clone()));
        Ok((Trust::system_and([roots, of_providers].concat()), common))
    }
}
