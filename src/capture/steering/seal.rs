//! Keeps a replay's command, and all that it starts, from every server but the proxy.
//!
//! A TCP connection is steered to the proxy, and a name is looked up in `resolver`. The command's
//! processes may reach each other, as Terraform does its providers. All else is refused, and so is
//! any call that is in doubt. That stops mistakes, and not a program that is made to break out.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::{Answer, Intent, open_tunnel, resolver, seccomp};
use crate::capture::interception::process;
use crate::capture::process::environment::{DNS_PORT, is_infrastructure};
use crate::capture::process::variables::Environment;
use crate::capture::proxy::{self, Access};

/// Among a command's variables, it has the process that starts the command close this seal first.
const VARIABLE: &str = "TFWIRE_SEAL";

#[derive(Serialize, Deserialize)]
pub struct Seal {
    pub proxy: Access,
    /// The folder with the tap's socket.
    pub hub: Option<PathBuf>,
}

struct SealKeeper {
    seal: Arc<Seal>,
    resolver: SocketAddr,
    /// The paths of the command's own Unix sockets, and the names of the sockets that it listens on.
    own_sockets: HashSet<PathBuf>,
}

impl Seal {
    /// The error says why this system has no seal.
    pub fn ensure_available() -> io::Result<()> {
        let trial = thread::Builder::new().spawn(|| seccomp::seal_this_thread().map(drop))?;
        trial.join().unwrap_or(Err(io::ErrorKind::Other.into()))?;
        seccomp::ensure_readable(std::process::id())
    }

    pub fn to_variable(&self) -> serde_json::Result<(OsString, OsString)> {
        Ok((VARIABLE.into(), serde_json::to_string(self)?.into()))
    }

    /// If `variables` have a seal, it holds for all that this thread starts from now on. Should this
    /// process end, none of those can connect at all. It must be their ancestor to read their memory.
    pub fn close_if_in(variables: &[(OsString, OsString)]) -> anyhow::Result<()> {
        let Some((_, text)) = variables.iter().find(|(name, _)| name == VARIABLE) else {
            return Ok(());
        };
        let keeper = SealKeeper {
            seal: serde_json::from_slice(text.as_encoded_bytes())?,
            resolver: resolver::start()?,
            own_sockets: HashSet::new(),
        };
        // A thread that started later would have the filter too.
        let (sender, listener) = mpsc::channel();
        thread::Builder::new().spawn(move || listener.recv().map(|own| keeper.serve(own)))?;
        let listener = seccomp::seal_this_thread().context("cannot seal the replay")?;
        Ok(sender.send(Arc::new(listener))?)
    }

    /// Under the user name that the caller would have given the proxy, which ties it to its provider.
    fn steer(&self, thread: u32, server: SocketAddr) -> Answer {
        let url = Environment::of_process(thread).ok();
        let url = url.and_then(|own| own.text("HTTPS_PROXY"));
        let user = url.as_deref().and_then(|url| {
            let (user, rest) = url.strip_prefix("http://")?.split_once(':')?;
            rest.starts_with(&self.proxy.password).then_some(user)
        });
        let tunnel = open_tunnel(&self.proxy, user.unwrap_or(proxy::USER), server);
        tunnel.map_or(Answer::Refused, |own| Answer::Connected(own.into()))
    }
}

impl SealKeeper {
    fn serve(mut self, listener: Arc<OwnedFd>) {
        while let Some(call) = seccomp::next_call(listener.as_fd()) {
            let answer = match call.intent().unwrap_or(Intent::Other) {
                Intent::Harmless => Answer::Unchanged,
                Intent::Bind(socket) | Intent::Listen(socket) => {
                    self.own_sockets.insert(socket);
                    Answer::Unchanged
                }
                Intent::Reach(path) if self.is_own_path(&path) => Answer::Unchanged,
                Intent::ConnectTcp(server) if self.is_own_server(server) => Answer::Unchanged,
                Intent::ConnectTcp(server) if !is_infrastructure(server) => {
                    let (seal, listener) = (self.seal.clone(), listener.clone());
                    let steer = move || {
                        call.answer(listener.as_fd(), seal.steer(call.thread(), server), true)
                    };
                    if thread::Builder::new().spawn(steer).is_ok() {
                        continue;
                    }
                    Answer::Refused
                }
                Intent::ConnectUdp(server) if server.port() == DNS_PORT => {
                    (self.to_resolver()).map_or(Answer::Refused, Answer::Connected)
                }
                _ => Answer::Refused,
            };
            call.answer(listener.as_fd(), answer, true);
        }
    }

    fn is_own_path(&self, path: &PathBuf) -> bool {
        self.own_sockets.contains(path)
            || self.seal.hub.is_some() && path.parent() == self.seal.hub.as_deref()
    }

    /// The proxy, or a server that the command has started on loopback, as a Go test may.
    fn is_own_server(&self, server: SocketAddr) -> bool {
        if server == self.seal.proxy.address {
            return true;
        }
        if !server.ip().is_loopback() || server.ip() == resolver::ADDRESS {
            return false;
        }
        let listeners = process::listeners_at(server);
        !listeners.is_empty() && listeners.iter().all(|own| self.own_sockets.contains(own))
    }

    fn to_resolver(&self) -> io::Result<OwnedFd> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(self.resolver)?;
        Ok(socket.into())
    }
}
