//! A provider in its sandbox: starts it, calls it, and serves its requests while it works.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc as std_mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};

use super::api;
use super::grpc::GrpcClient;
use super::keeper::{self, KeeperOrder, KeeperReport, SandboxContents};
use crate::capture::process::channel::Channel;
use crate::capture::process::scratch;
use crate::capture::tls::Authority;
use crate::model::exchange::{Request, Response};
use crate::rerun::audit::{AuditedProvider, NoAnswer};
use crate::terraform::protocol::Version;

/// Terraform's own limit for a start. It also holds for the schema, which takes aws some seconds.
const START: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(50);
const LONGEST_TRACE: usize = 64 << 10;

pub struct SandboxedProvider {
    contents: SandboxContents,
    authority: (Arc<Authority>, String),
    /// For each call.
    deadline: Duration,
    interrupted: Arc<AtomicBool>,
    running: Option<Running>,
}

struct Running {
    client: GrpcClient,
    requests: mpsc::UnboundedReceiver<(Request, oneshot::Sender<Response>)>,
    runtime: Runtime,
    keeper: Keeper,
}

/// Dropping it ends the provider.
struct Keeper {
    channel: Option<Channel>,
    process: Child,
    trace: Option<JoinHandle<String>>,
}

impl SandboxedProvider {
    /// Nothing runs until it is started.
    pub fn new(
        contents: SandboxContents,
        deadline: Duration,
        interrupted: Arc<AtomicBool>,
    ) -> anyhow::Result<Self> {
        let (authority, certificate) = Authority::temporary()?;
        Ok(Self {
            contents,
            authority: (authority.into(), certificate),
            deadline,
            interrupted,
            running: None,
        })
    }
}

impl AuditedProvider for SandboxedProvider {
    fn start(&mut self) -> anyhow::Result<Version> {
        self.running = None;
        let folder = scratch::private_folder()?;
        let keeper = Keeper::start(&KeeperOrder {
            contents: self.contents.clone(),
            authority: self.authority.1.clone(),
            empty_folder: folder.path().into(),
        })?;
        let (version, connection, listeners) = keeper.await_provider(&self.interrupted)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (sender, requests) = mpsc::unbounded_channel();
        let client = runtime.block_on(async {
            for listener in listeners {
                listener.set_nonblocking(true)?;
                let listener = tokio::net::TcpListener::from_std(listener)?;
                tokio::spawn(api::listen(
                    listener,
                    self.authority.0.clone(),
                    sender.clone(),
                ));
            }
            connection.set_nonblocking(true)?;
            anyhow::Ok(GrpcClient::connect(tokio::net::UnixStream::from_std(connection)?).await?)
        })?;
        self.running = Some(Running {
            client,
            requests,
            runtime,
            keeper,
        });
        Ok(version)
    }

    fn call(
        &mut self,
        path: &str,
        message: &[u8],
        api: &mut dyn FnMut(Request) -> Response,
    ) -> Result<Vec<u8>, NoAnswer> {
        let running = self.running.as_mut().ok_or(NoAnswer::Died(String::new()))?;
        let limit = match path.ends_with("Schema") {
            true => START.max(self.deadline),
            false => self.deadline,
        };
        let started = Instant::now();
        let outcome = running.runtime.block_on(async {
            let mut call = std::pin::pin!(running.client.clone().call(path, message));
            loop {
                if self.interrupted.load(Ordering::Relaxed) {
                    return Err(NoAnswer::Interrupted);
                }
                if started.elapsed() > limit {
                    return Err(NoAnswer::Late);
                }
                tokio::select! {
                    ended = &mut call => return Ok(ended),
                    Some((request, answering)) = running.requests.recv() => {
                        let _ = answering.send(api(request));
                    }
                    () = tokio::time::sleep(TICK) => {}
                }
            }
        });
        match outcome {
            Ok(Ok(answer)) => answer.map_err(NoAnswer::Refused),
            Ok(Err(_)) => {
                let trace = self.running.take().map(|mut own| own.keeper.end());
                Err(NoAnswer::Died(trace.unwrap_or_default()))
            }
            // A call that goes on in the background would mix its requests with those of the next.
            Err(cut_short) => {
                self.running = None;
                Err(cut_short)
            }
        }
    }
}

impl Keeper {
    fn start(order: &KeeperOrder) -> anyhow::Result<Self> {
        let (channel, mut process) = Channel::to_child(keeper::NAME, |command| {
            command
                .env_clear()
                .stdout(Stdio::null())
                .stderr(Stdio::piped());
        })
        .context("cannot start tfwire again, for the sandbox")?;
        channel.send(order, &[]);
        let log = process.stderr.take();
        Ok(Self {
            channel: Some(channel),
            process,
            trace: log.map(|log| thread::spawn(|| panic_trace(log))),
        })
    }

    fn await_provider(
        &self,
        interrupted: &AtomicBool,
    ) -> anyhow::Result<(Version, UnixStream, Vec<TcpListener>)> {
        let (waiting, done) = std_mpsc::channel::<()>();
        let (keeper, started) = (
            rustix::process::Pid::from_child(&self.process),
            Instant::now(),
        );
        thread::scope(|scope| {
            scope.spawn(move || {
                while done.recv_timeout(TICK) == Err(std_mpsc::RecvTimeoutError::Timeout) {
                    if started.elapsed() > START || interrupted.load(Ordering::Relaxed) {
                        let _ =
                            rustix::process::kill_process(keeper, rustix::process::Signal::KILL);
                    }
                }
            });
            let _waiting = waiting;
            self.receive_sockets()
        })
    }

    fn receive_sockets(&self) -> anyhow::Result<(Version, UnixStream, Vec<TcpListener>)> {
        let mut listeners = Vec::new();
        while let Some((report, mut files)) = self.channel.as_ref().and_then(Channel::receive) {
            match report {
                KeeperReport::Listening => listeners.extend(files.pop().map(TcpListener::from)),
                KeeperReport::Started(number) => {
                    let version = if number == 5 {
                        Version::Five
                    } else {
                        Version::Six
                    };
                    let connection = files.pop().context("its connection was lost")?;
                    return Ok((version, connection.into(), listeners));
                }
                KeeperReport::Unsafe(why) => bail!(
                    "audit runs a provider only in a sandbox, and there is none here: {why}. \
                     It needs Linux with user namespaces, which a container or AppArmor may forbid"
                ),
                KeeperReport::Failed(why) => {
                    bail!("the provider does not start in the sandbox: {why}")
                }
            }
        }
        Err(anyhow!("the provider did not start in the sandbox"))
    }

    /// Returns the trace of the provider's panic, or nothing.
    fn end(&mut self) -> String {
        self.channel = None;
        let _ = self.process.wait();
        let trace = self.trace.take().and_then(|reader| reader.join().ok());
        trace.unwrap_or_default()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.end();
    }
}

/// Reads a provider's log to its end, and keeps only that.
fn panic_trace(log: impl Read) -> String {
    let mut trace = String::new();
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let begins = line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ");
        if (begins || !trace.is_empty()) && trace.len() < LONGEST_TRACE {
            trace += &String::from_utf8_lossy(&line);
            trace.push('\n');
        }
    }
    trace
}
