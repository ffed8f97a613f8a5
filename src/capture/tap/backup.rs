//! A second process that holds each of a host's sockets and pipes, and takes over if the host is
//! killed. It records nothing. Terraform notices no more than a pause.

use std::collections::HashMap;
use std::fs;
use std::net::Shutdown;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::conduit::Conduit;
use super::connection::{Station, Witness};
use super::core_log::CoreLog;
use super::host::{Host, Places, TICK};
use super::link::Link;
use super::plugin::Orphan;
use super::preflight::{Origin, Reach};
use crate::capture::process::channel::Channel;

/// The name that a backup is started under.
pub const NAME: &str = "tfwire-tap-backup";

/// What a host tells its backup. The comments say which files are attached.
#[derive(Serialize, Deserialize)]
pub enum Update {
    /// The trace log.
    Began {
        terraform: u32,
        places: Places,
    },
    /// The listener.
    Listening {
        origin: Origin,
        reach: Reach,
    },
    /// The provider's standard output and error.
    Started {
        process: u32,
        name: String,
    },
    Greeted {
        process: u32,
        socket: PathBuf,
    },
    Stopped {
        process: u32,
    },
    /// Terraform's socket.
    Accepted {
        connection: usize,
        source: String,
    },
    /// The provider's socket, and the conduits towards it and from it.
    Joined {
        connection: usize,
    },
    Closed {
        connection: usize,
    },
    Finished,
}

/// The host's end. Without a process behind it, it does nothing.
#[derive(Default)]
pub struct Backup(Option<(Channel, Mutex<Child>)>);

impl Backup {
    /// Only Linux can hand a connection over without the risk of losing a byte.
    pub fn start() -> Self {
        if !cfg!(target_os = "linux") {
            return Self::default();
        }
        let started = Channel::to_child(NAME, |command| {
            command.stdout(Stdio::null());
        });
        Self(started.ok().map(|(channel, child)| (channel, child.into())))
    }

    pub fn tell(&self, update: &Update, files: &[BorrowedFd]) {
        if let Some((channel, _)) = &self.0 {
            channel.send(update, files);
        }
    }

    pub fn dismiss(&self) {
        self.tell(&Update::Finished, &[]);
        if let Some((_, process)) = &self.0 {
            let _ = process.lock().wait();
        }
    }
}

#[derive(Default)]
struct Holdings {
    listeners: Vec<(Origin, Reach, OwnedFd)>,
    providers: HashMap<u32, (String, PathBuf, Vec<OwnedFd>)>,
    connections: HashMap<usize, (String, Vec<OwnedFd>)>,
}

/// The backup's own work.
pub fn run() -> Option<()> {
    let channel = Channel::to_parent()?;
    let (Update::Began { terraform, places }, mut log) = channel.receive()? else {
        return None;
    };
    let mut held = Holdings::default();
    while let Some((update, mut files)) = channel.receive() {
        match update {
            Update::Listening { origin, reach } => {
                (held.listeners).extend(files.pop().map(|socket| (origin, reach, socket)));
            }
            Update::Started { process, name } => {
                (held.providers).insert(process, (name, PathBuf::new(), files));
            }
            Update::Greeted { process, socket } => {
                (held.providers.entry(process)).and_modify(|(_, own, _)| *own = socket);
            }
            Update::Stopped { process } => drop(held.providers.remove(&process)),
            Update::Accepted { connection, source } => {
                held.connections.insert(connection, (source, files));
            }
            Update::Joined { connection } => {
                (held.connections.entry(connection)).and_modify(|(_, own)| own.extend(files));
            }
            Update::Closed { connection } => drop(held.connections.remove(&connection)),
            Update::Began { .. } | Update::Finished => return None,
        }
    }
    let witness = Witness {
        link: Link::silent(),
        log: CoreLog::resume(log.pop()?.into()),
        backup: Backup::default(),
        marking: None,
    };
    let folder = places.sockets.clone();
    take_over(&Host::new(terraform, places, witness), terraform, held);
    fs::remove_dir_all(folder).ok()
}

fn take_over(host: &Arc<Host>, terraform: u32, mut held: Holdings) {
    let orphans: Vec<_> = (held.providers.into_iter())
        .filter_map(|(process, (name, socket, files))| Orphan::adopt(process, name, socket, files))
        .collect();
    for (origin, reach, listener) in held.listeners {
        let station = Arc::new(Station::new(origin.clone(), host.launcher(&origin, reach)));
        let own = (held.connections).extract_if(|_, (source, _)| source == station.origin.source());
        for (_, (_, files)) in own {
            match <[OwnedFd; 4]>::try_from(files) {
                Ok(files) => resume(files, station.clone()),
                // Nothing was read from it yet.
                Err(files) => (files.into_iter().take(1))
                    .for_each(|terraform| host.connect(terraform.into(), &station)),
            }
        }
        host.serve(listener.into(), station);
    }
    while is_running(terraform) {
        thread::sleep(TICK);
        host.retire_unused();
    }
    host.finish();
    drop(orphans);
}

fn resume([terraform, provider, requests, responses]: [OwnedFd; 4], station: Arc<Station>) {
    let (terraform, provider) = (UnixStream::from(terraform), UnixStream::from(provider));
    thread::spawn(move || {
        thread::scope(|scope| {
            scope.spawn(|| Conduit::resume(requests, &terraform, &provider));
            let _ = Conduit::resume(responses, &provider, &terraform);
            station.has_crashed.store(true, SeqCst);
            let _ = terraform.shutdown(Shutdown::Both);
        });
    });
}

fn is_running(process: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/status"));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}
