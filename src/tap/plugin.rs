//! A provider's process, started as Terraform would have started it.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, bail};
use tempfile::TempDir;

use super::{protocol, provider_log};
use crate::proxy::{self, Access};

/// Public constants of the plugin protocol's handshake.
const HANDSHAKE: [(&str, &str); 4] = [
    (
        "TF_PLUGIN_MAGIC_COOKIE",
        "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    ),
    ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
    ("PLUGIN_MIN_PORT", "10000"),
    ("PLUGIN_MAX_PORT", "25000"),
];
/// Both are Terraform's own limits.
const START: Duration = Duration::from_secs(60);
const STOP: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Launcher {
    executable: PathBuf,
    directory: PathBuf,
    sockets: PathBuf,
    /// How our proxy's credentials appear in a variable.
    credentials: String,
}

/// Dropping it ends the process.
pub struct Plugin {
    /// The proxy user name that its requests come under.
    pub instance: String,
    pub protocol_version: u32,
    socket: PathBuf,
    process: Child,
    /// Disconnects when all its log has been passed on.
    log_ended: Receiver<()>,
}

impl Launcher {
    pub fn new(executable: PathBuf, directory: &Path, sockets: &Path, proxy: &Access) -> Self {
        let credentials = format!("//{}:{}@", proxy::USER, proxy.password);
        Self {
            executable,
            directory: directory.to_owned(),
            sockets: sockets.to_owned(),
            credentials,
        }
    }

    /// With our own environment, which is Terraform's, or else with that of the process `on_behalf`.
    pub fn start(&self, on_behalf: Option<u32>) -> anyhow::Result<Plugin> {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let instance = format!(
            "p{}-{}",
            std::process::id(),
            STARTED.fetch_add(1, Ordering::Relaxed)
        );
        let mut command = Command::new(&self.executable);
        command.current_dir(&self.directory);
        if let Some(process) = on_behalf {
            adopt_surroundings(&mut command, process)?;
        } else {
            let own = self.credentials.replacen(proxy::USER, &instance, 1);
            let proxied = env::vars_os().filter_map(|(name, value)| {
                Some((
                    name,
                    value
                        .into_string()
                        .ok()
                        .filter(|value| value.contains(&self.credentials))?,
                ))
            });
            command
                .envs(proxied.map(|(name, value)| (name, value.replace(&self.credentials, &own))));
        }
        command
            .envs(HANDSHAKE)
            .env("PLUGIN_UNIX_SOCKET_DIR", &self.sockets)
            .env_remove("PLUGIN_CLIENT_CERT");
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdout, stderr) = process
            .stdout
            .take()
            .zip(process.stderr.take())
            .context("it has no output")?;

        let name = self
            .executable
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let ((logging, log_ended), (greet, greeting)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            provider_log::relay(&name, BufReader::new(stderr));
            drop::<mpsc::Sender<()>>(logging);
        });
        thread::spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), String::new());
            let _ = stdout.read_line(&mut line).map(|_| greet.send(line));
            io::copy(&mut stdout, &mut io::sink())
        });
        let mut plugin = Plugin {
            instance,
            protocol_version: 0,
            socket: PathBuf::new(),
            process,
            log_ended,
        };
        let greeting = greeting.recv_timeout(START).unwrap_or_default();
        let ["1", version @ ("5" | "6"), "unix", socket, "grpc", ..] =
            greeting.trim_end().split('|').collect::<Vec<_>>()[..]
        else {
            bail!("it did not greet as a provider of protocol 5 or 6");
        };
        (plugin.protocol_version, plugin.socket) = (version.parse()?, socket.into());
        Ok(plugin)
    }
}

fn adopt_surroundings(command: &mut Command, process: u32) -> io::Result<()> {
    let environment = fs::read(format!("/proc/{process}/environ"))?;
    let variables = environment.split(|byte| *byte == 0).filter_map(|variable| {
        let (name, value) = variable.split_at(variable.iter().position(|byte| *byte == b'=')?);
        Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
    });
    command
        .env_clear()
        .envs(variables)
        .env_remove(super::REATTACH)
        .current_dir(fs::read_link(format!("/proc/{process}/cwd"))?);
    Ok(())
}

impl Plugin {
    pub fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect(&self.socket)
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        let asked = self.connect().and_then(|mut stream| {
            stream
                .write_all(&protocol::shutdown_request())
                .map(|()| stream)
        });
        let started = Instant::now();
        while asked.is_ok()
            && started.elapsed() < STOP
            && matches!(self.process.try_wait(), Ok(None))
        {
            thread::sleep(Duration::from_millis(2));
        }
        let _ = self.process.kill().and_then(|()| self.process.wait());
        let _ = self.log_ended.recv_timeout(STOP / 4);
    }
}

/// The process at the other end of a socket, where the system tells.
pub fn peer(stream: &UnixStream) -> Option<u32> {
    #[cfg(target_os = "linux")]
    return rustix::net::sockopt::socket_peercred(stream)
        .ok()?
        .pid
        .as_raw_pid()
        .try_into()
        .ok();
    #[cfg(not(target_os = "linux"))]
    stream.peer_addr().ok().and(None)
}

/// The sockets in it carry credentials in the clear.
pub fn private_folder() -> anyhow::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    let folder = builder
        .prefix("tfwire")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir();
    folder.context("cannot create a temporary folder")
}
