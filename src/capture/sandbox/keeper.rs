//! The process that makes the sandbox, starts the provider in it, and ends that when tfwire lets go.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::capture::process::channel::Channel;
use crate::capture::tap::HANDSHAKE;

pub const NAME: &str = "tfwire-sandbox";
const PROXY_PORT: u16 = 3128;
const PROGRAM: &str = "/provider";
/// Where Go looks first.
const ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";

/// All that a provider gets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SandboxContents {
    pub program: PathBuf,
    pub variables: BTreeMap<String, String>,
    /// The API's hosts and ports, for a client that goes round the proxy.
    pub endpoints: BTreeSet<(String, u16)>,
}

#[derive(Serialize, Deserialize)]
pub struct KeeperOrder {
    pub contents: SandboxContents,
    /// The one CA that is trusted inside, as PEM.
    pub authority: String,
    pub empty_folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum KeeperReport {
    /// With a listener that stands for the API.
    Listening,
    /// With a connection to the provider, which speaks this version of the protocol.
    Started(u8),
    /// The provider was not started, since it could not be shut in.
    Unsafe(String),
    Failed(String),
}

/// Acts as the keeper, if that is how this process was started.
pub fn run_if_keeper() -> Option<ExitCode> {
    if std::env::args_os().next()? != NAME {
        return None;
    }
    Some(keep().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn keep() -> Option<()> {
    let channel = Channel::to_parent()?;
    let (order, _): (KeeperOrder, _) = channel.receive()?;
    let mut command = Command::new(PROGRAM);
    if let Err(why) = isolate(&order, &mut command) {
        channel.send(&KeeperReport::Unsafe(format!("{why:#}")), &[]);
        return None;
    }
    match start(&order, &mut command, &channel) {
        Ok(mut provider) => {
            let _ = channel.receive::<()>();
            provider
                .kill()
                .and_then(|()| provider.wait())
                .ok()
                .map(drop)
        }
        Err(why) => {
            channel.send(&KeeperReport::Failed(format!("{why:#}")), &[]);
            None
        }
    }
}

#[cfg(target_os = "linux")]
fn isolate(order: &KeeperOrder, command: &mut Command) -> anyhow::Result<()> {
    super::isolation::end_with_keeper(command);
    super::isolation::enter(&order.empty_folder, &order.contents.program, PROGRAM)
}

#[cfg(not(target_os = "linux"))]
fn isolate(_: &KeeperOrder, _: &mut Command) -> anyhow::Result<()> {
    bail!("that takes Linux's namespaces")
}

fn start(order: &KeeperOrder, command: &mut Command, channel: &Channel) -> anyhow::Result<Child> {
    furnish(order).context("cannot write its files")?;
    let ports = order.contents.endpoints.iter().map(|(_, port)| *port);
    for port in BTreeSet::from_iter(ports.chain([PROXY_PORT])) {
        let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?;
        channel.send(&KeeperReport::Listening, &[listener.as_fd()]);
    }
    let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
    command
        .env_clear()
        .envs([("HOME", "/tmp"), ("USER", "audit"), ("TF_LOG_SDK", "off")])
        .envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("CHECKPOINT_DISABLE", "1"),
        ])
        // Go then collects less often, which is much of the work of a provider with a large schema.
        .env("GOGC", "400")
        .envs(&order.contents.variables)
        .envs([("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy)])
        .envs(HANDSHAKE)
        .current_dir("/tmp")
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let mut provider = command.spawn().context("it cannot be run by itself")?;
    let mut greeting = String::new();
    BufReader::new(provider.stdout.as_mut().context("it has no output")?)
        .read_line(&mut greeting)?;
    let ["1", version @ ("5" | "6"), "unix", socket, "grpc", ..] =
        Vec::from_iter(greeting.trim_end().split('|'))[..]
    else {
        bail!("it did not greet as a provider of protocol 5 or 6");
    };
    let connection = UnixStream::connect(socket).context("cannot connect to it")?;
    channel.send(
        &KeeperReport::Started(version.parse()?),
        &[connection.as_fd()],
    );
    Ok(provider)
}

fn furnish(order: &KeeperOrder) -> io::Result<()> {
    fs::create_dir_all("/tmp")?;
    fs::create_dir_all(Path::new(ROOTS).with_file_name(""))?;
    fs::write(ROOTS, &order.authority)?;
    let hosts = order.contents.endpoints.iter().map(|(host, _)| &**host);
    let lines = hosts
        .chain(["localhost"])
        .map(|host| format!("127.0.0.1 {host}\n"));
    fs::write("/etc/hosts", String::from_iter(lines))
}
