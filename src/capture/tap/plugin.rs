//! A provider's process, started as Terraform would have started it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, bail};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use super::backup::Update;
use super::connection::Reporter;
use super::decide::Configured;
use super::host::HostPaths;
use super::kubeconfig::KubeconfigOverlay;
use super::options::TapOptions;
use super::preflight::ProviderAccess;
use crate::capture::process::variables::Environment;
use crate::capture::proxy;
use crate::capture::steering::ConnectFilter;
use crate::capture::tap::provider_log;
use crate::terraform::protocol;

/// Public constants of the plugin protocol's handshake.
pub const HANDSHAKE: [(&str, &str); 4] = [
    (
        "TF_PLUGIN_MAGIC_COOKIE",
        "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    ),
    ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
    ("PLUGIN_MIN_PORT", "10000"),
    ("PLUGIN_MAX_PORT", "25000"),
];
/// Both are Terraform's own limits.
pub const START: Duration = Duration::from_secs(60);
const STOP: Duration = Duration::from_secs(2);

pub struct Launcher {
    pub source: String,
    pub reach: ProviderAccess,
    pub places: HostPaths,
    pub reporter: Arc<Reporter>,
    /// Those that the provider gets an overlay of.
    pub kubeconfigs: Option<Vec<PathBuf>>,
}

/// One instance of a provider.
pub struct Plugin {
    /// The proxy user name that its requests come under.
    pub instance: String,
    /// Unknown for one that someone else started.
    pub protocol_version: Option<u32>,
    socket: PathBuf,
    process: Option<Process>,
    /// The process that serves, which a launcher may have started. Known once it is connected to.
    pub server: Option<u32>,
    pub started_with: Option<StartedWith>,
    pub configured: Mutex<Option<Configured>>,
    /// If it is steered.
    pub filter: Option<Arc<ConnectFilter>>,
    /// After how many more calls it is looked at for connections that go round the proxy.
    pub looks_left: AtomicUsize,
}

pub struct StartedWith {
    on_behalf: Option<u32>,
    pub program: PathBuf,
    pub environment: Environment,
    pub directory: PathBuf,
    /// Of the kubeconfigs that its environment named.
    pub overlay: Option<KubeconfigOverlay>,
}

/// Dropping it ends the process.
struct Process {
    child: Child,
    socket: PathBuf,
    log_ended: Mutex<Receiver<String>>,
    reporter: Arc<Reporter>,
}

impl Launcher {
    /// With our own environment, which is Terraform's, or else with that of the process `on_behalf`.
    pub fn start(&self, on_behalf: Option<u32>) -> anyhow::Result<Plugin> {
        match &self.reach {
            ProviderAccess::Program(executable) => self.spawn(executable, on_behalf, false),
            ProviderAccess::Socket(socket) => Ok(Plugin {
                instance: proxy::REATTACHED.into(),
                protocol_version: None,
                socket: socket.clone(),
                process: None,
                server: None,
                started_with: None,
                configured: Mutex::default(),
                filter: None,
                looks_left: AtomicUsize::new(0),
            }),
        }
    }

    /// Another like `plugin`, which can be steered.
    pub fn start_filtered(&self, plugin: &Plugin) -> anyhow::Result<Plugin> {
        let started = plugin.started_with.as_ref().context("it is not ours")?;
        self.spawn(&started.program, started.on_behalf, true)
    }

    fn spawn(
        &self,
        executable: &Path,
        on_behalf: Option<u32>,
        is_filtered: bool,
    ) -> anyhow::Result<Plugin> {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let instance =
            proxy::tapped_instance(std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
        let (mut environment, directory) = match on_behalf {
            Some(process) => (
                Environment::of_process(process)?.restored(),
                fs::read_link(format!("/proc/{process}/cwd"))?,
            ),
            None => (Environment::inherited(), self.places.directory.clone()),
        };
        TapOptions::unmark(&mut environment);
        let overlay = self
            .intercept(&instance, &mut environment, &directory, on_behalf.is_none())
            .inspect_err(|why| self.reporter.link.say_unproxied(&self.source, why))
            .unwrap_or_default();
        let mut command = Command::new(executable);
        environment.give_to(&mut command);
        command
            .current_dir(&directory)
            .envs(provider_log::unwanted_parts().filter(|_| on_behalf.is_none()))
            .envs(HANDSHAKE)
            .env("PLUGIN_UNIX_SOCKET_DIR", &self.places.sockets)
            .env_remove("PLUGIN_CLIENT_CERT");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut process, filter) = match is_filtered {
            true => {
                ConnectFilter::spawn(&mut command).map(|(child, filter)| (child, Some(filter)))?
            }
            false => (command.spawn()?, None),
        };
        let (stdout, stderr) = process
            .stdout
            .take()
            .zip(process.stderr.take())
            .context("it has no output")?;

        let name = executable
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let backup = &self.reporter.backup;
        let started = Update::Started {
            process: process.id(),
            name: name.clone(),
        };
        backup.tell(&started, &[stdout.as_fd(), stderr.as_fd()]);
        let (log_ended, (greet, greeting)) = (relay_log(name, stderr), mpsc::channel());
        thread::spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), String::new());
            let _ = stdout.read_line(&mut line).map(|_| greet.send(line));
            io::copy(&mut stdout, &mut io::sink())
        });
        let mut process = Process {
            child: process,
            socket: PathBuf::new(),
            log_ended: log_ended.into(),
            reporter: self.reporter.clone(),
        };
        let greeting = greeting.recv_timeout(START).unwrap_or_default();
        let ["1", version @ ("5" | "6"), "unix", socket, "grpc", ..] =
            greeting.trim_end().split('|').collect::<Vec<_>>()[..]
        else {
            bail!("it did not greet as a provider of protocol 5 or 6");
        };
        process.socket = socket.into();
        let greeted = Update::Greeted {
            process: process.child.id(),
            socket: socket.into(),
        };
        backup.tell(&greeted, &[]);
        Ok(Plugin {
            instance,
            protocol_version: Some(version.parse()?),
            socket: socket.into(),
            process: Some(process),
            server: None,
            configured: Mutex::default(),
            filter,
            looks_left: AtomicUsize::new(0),
            started_with: Some(StartedWith {
                on_behalf,
                program: executable.to_owned(),
                environment,
                directory,
                overlay,
            }),
        })
    }
}

/// When all the log has been passed on, the result gets the trace of any panic.
fn relay_log(name: String, log: impl Read + Send + 'static) -> Receiver<String> {
    let (logging, ended) = mpsc::channel();
    thread::spawn(move || logging.send(provider_log::relay(&name, log)));
    ended
}

/// The request is heeded for as long as the connection stays open.
fn ask_to_stop(socket: &Path) -> io::Result<UnixStream> {
    let mut stream = UnixStream::connect(socket)?;
    stream.write_all(&protocol::shutdown_request())?;
    Ok(stream)
}

/// A provider whose host was killed. Dropping it ends the process.
pub struct AdoptedProvider {
    process: Pid,
    socket: PathBuf,
    log_ended: Receiver<String>,
}

impl AdoptedProvider {
    pub fn adopt(process: u32, name: String, socket: PathBuf, files: Vec<OwnedFd>) -> Option<Self> {
        let [mut stdout, stderr] = <[OwnedFd; 2]>::try_from(files).ok()?.map(fs::File::from);
        thread::spawn(move || io::copy(&mut stdout, &mut io::sink()));
        Some(Self {
            process: Pid::from_raw(process.try_into().ok()?)?,
            socket,
            log_ended: relay_log(name, stderr),
        })
    }
}

impl Drop for AdoptedProvider {
    fn drop(&mut self) {
        let _asked = ask_to_stop(&self.socket);
        if self.log_ended.recv_timeout(STOP) == Err(RecvTimeoutError::Timeout) {
            let _ = kill_process(self.process, Signal::KILL);
        }
    }
}

impl Plugin {
    pub fn connect(&mut self) -> io::Result<UnixStream> {
        UnixStream::connect(&self.socket).inspect(|stream| self.server = peer(stream))
    }

    /// At once, and only if it is ours.
    pub fn kill(&self) {
        let own = self.process.iter().map(|own| own.child.id());
        for process in own.flat_map(|child| [child].into_iter().chain(self.server)) {
            if let Some(process) = process.try_into().ok().and_then(Pid::from_raw) {
                let _ = kill_process(process, Signal::KILL);
            }
        }
    }

    /// Ends the process if it is ours, and returns the trace of its panic, or nothing.
    pub fn stop(self) -> String {
        let trace = self.process.map(|mut process| process.end());
        trace.unwrap_or_default()
    }
}

impl Process {
    fn end(&mut self) -> String {
        if matches!(self.child.try_wait(), Ok(None)) {
            let (asked, started) = (ask_to_stop(&self.socket), Instant::now());
            while asked.is_ok()
                && started.elapsed() < STOP
                && matches!(self.child.try_wait(), Ok(None))
            {
                thread::sleep(Duration::from_millis(2));
            }
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
        self.log_ended
            .get_mut()
            .recv_timeout(STOP / 4)
            .unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
        let process = self.child.id();
        self.reporter.backup.tell(&Update::Stopped { process }, &[]);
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
