//! A second process that holds each of a host's sockets and pipes, and takes over if the host is
//! killed. It records nothing. Terraform notices no more than a pause.
//!
//! It also outlasts any program that a steered provider has left running, which could not connect without it.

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
use super::connection::{ProviderService, Reporter};
use super::core_log::CoreLog;
use super::host::{Host, HostPaths, TICK};
use super::link::HubLink;
use super::plugin::AdoptedProvider;
use super::preflight::{ProviderAccess, ProviderOrigin};
use crate::capture::process::channel::Channel;
use crate::capture::steering::{ConnectFilter, Course};

/// The name that a backup is started under.
pub const NAME: &str = "tfwire-tap-backup";

/// What a host tells its backup. The comments say which files are attached.
#[derive(Serialize, Deserialize)]
pub enum Update {
    /// The trace log.
    Began {
        terraform: u32,
        places: HostPaths,
    },
    /// The listener.
    Listening {
        origin: ProviderOrigin,
        reach: ProviderAccess,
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
    /// The filter's listener.
    Steered(Course),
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
pub struct Backup {
    process: Option<(Channel, Mutex<Child>)>,
    filters: Mutex<Vec<Arc<ConnectFilter>>>,
}

impl Backup {
    /// Only Linux can hand a connection over without the risk of losing a byte.
    pub fn start() -> Self {
        if !cfg!(target_os = "linux") {
            return Self::default();
        }
        let started = Channel::to_child(NAME, |command| {
            command.stdout(Stdio::null());
        });
        Self {
            process: started.ok().map(|(channel, child)| (channel, child.into())),
            filters: Mutex::default(),
        }
    }

    pub fn tell(&self, update: &Update, files: &[BorrowedFd]) {
        if let Some((channel, _)) = &self.process {
            channel.send(update, files);
        }
    }

    pub fn guard(&self, filter: &Arc<ConnectFilter>, course: &Course) {
        self.tell(&Update::Steered(course.clone()), &[filter.listener()]);
        let mut filters = self.filters.lock();
        filters.retain(|own| own.is_in_use());
        filters.push(filter.clone());
    }

    /// It stays for as long as something that a steered provider started still runs.
    pub fn dismiss(&self) {
        self.tell(&Update::Finished, &[]);
        let stays = self.filters.lock().iter().any(|own| own.is_in_use());
        if let Some((_, process)) = self.process.as_ref().filter(|_| !stays) {
            let _ = process.lock().wait();
        }
    }
}

#[derive(Default)]
struct Holdings {
    listeners: Vec<(ProviderOrigin, ProviderAccess, OwnedFd)>,
    providers: HashMap<u32, (String, PathBuf, Vec<OwnedFd>)>,
    connections: HashMap<usize, (String, Vec<OwnedFd>)>,
}

/// The backup's own work.
pub fn run() -> Option<()> {
    let channel = Channel::to_parent()?;
    let (Update::Began { terraform, places }, mut log) = channel.receive()? else {
        return None;
    };
    let (mut held, mut filters, mut is_finished) = (Holdings::default(), Vec::new(), false);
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
                // A second process may have taken the first one's place.
                (held.connections.entry(connection))
                    .and_modify(|(_, own)| drop(own.splice(1.min(own.len()).., files)));
            }
            Update::Closed { connection } => drop(held.connections.remove(&connection)),
            Update::Steered(course) => {
                filters.extend(files.pop().map(|listener| (listener, course)))
            }
            Update::Began { .. } | Update::Finished => {
                is_finished = true;
                break;
            }
        }
    }
    let resume = |(listener, course)| ConnectFilter::resume(listener, course);
    let steering = Vec::from_iter(filters.into_iter().map(resume));
    if !is_finished {
        let reporter = Reporter {
            link: HubLink::silent(),
            log: CoreLog::resume(log.pop()?.into()),
            backup: Backup::default(),
            marking: None,
        };
        let folder = places.sockets.clone();
        take_over(&Host::new(terraform, places, reporter), terraform, held);
        let _ = fs::remove_dir_all(folder);
    }
    // Whoever reads Terraform's errors from a pipe must not wait for us.
    let _ = fs::File::open("/dev/null").map(rustix::stdio::dup2_stderr);
    steering.into_iter().try_for_each(|own| own.join().ok())
}

fn take_over(host: &Arc<Host>, terraform: u32, mut held: Holdings) {
    let orphans: Vec<_> = (held.providers.into_iter())
        .filter_map(|(process, (name, socket, files))| {
            AdoptedProvider::adopt(process, name, socket, files)
        })
        .collect();
    for (origin, reach, listener) in held.listeners {
        let service = Arc::new(ProviderService::new(
            origin.clone(),
            host.launcher(&origin, reach),
        ));
        let own = (held.connections).extract_if(|_, (source, _)| source == service.origin.source());
        for (_, (_, files)) in own {
            match <[OwnedFd; 4]>::try_from(files) {
                Ok(files) => resume(files, service.clone()),
                // Nothing was read from it yet.
                Err(files) => (files.into_iter().take(1))
                    .for_each(|terraform| host.connect(terraform.into(), &service)),
            }
        }
        host.serve(listener.into(), service);
    }
    while is_running(terraform) {
        thread::sleep(TICK);
        host.retire_unused();
    }
    host.finish();
    drop(orphans);
}

fn resume([terraform, provider, requests, responses]: [OwnedFd; 4], service: Arc<ProviderService>) {
    let (terraform, provider) = (UnixStream::from(terraform), UnixStream::from(provider));
    thread::spawn(move || {
        thread::scope(|scope| {
            scope.spawn(|| Conduit::resume(requests, &terraform, &provider));
            let _ = Conduit::resume(responses, &provider, &terraform);
            service.has_crashed.store(true, SeqCst);
            let _ = terraform.shutdown(Shutdown::Both);
        });
    });
}

fn is_running(process: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/status"));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}
