//! Stands in for one Terraform invocation's providers, for as long as that invocation lives.

use std::ffi::OsString;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Context;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::backup::{Backup, Update};
use super::conduit::peek;
use super::connection::{Connection, Station, Witness};
use super::core_log::CoreLog;
use super::link::{Link, Message, Options};
use super::plugin::{self, Launcher, Plugin};
use super::preflight::{Locked, Preflight};
use super::{kubeconfig, wrapper};
use crate::resource::Provider;
use crate::terraform::scratch;

/// The name that a host is started under.
pub const NAME: &str = "tfwire-tap";
pub const TICK: Duration = Duration::from_millis(10);
const FIRST_BYTE: Duration = Duration::from_secs(10);

/// What Terraform needs to be told.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub providers: Map<String, Value>,
    pub core_log: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Places {
    pub hub: PathBuf,
    /// Terraform's working directory.
    pub directory: PathBuf,
    /// The host's private folder. What crosses the sockets in it holds credentials in the clear.
    pub sockets: PathBuf,
}

pub struct Host {
    terraform: u32,
    places: Places,
    witness: Arc<Witness>,
    /// Each with the number of the graph walk that it began in.
    connections: Mutex<Vec<(usize, Weak<Connection>)>>,
    spares: Mutex<Vec<(String, Plugin)>>,
}

/// The arguments are the hub's folder, Terraform's working directory and its command.
pub fn run(arguments: &[OsString]) {
    let [hub, directory, command] = arguments else {
        return;
    };
    let runs_provisioners = command == "apply" || command == "destroy";
    let started = Host::start(hub.as_ref(), directory.as_ref(), runs_provisioners);
    let offer = started
        .as_ref()
        .map(|(_, offer, _)| offer)
        .map_err(|error| format!("{error:#}"));
    let _ = writeln!(std::io::stdout(), "{}", json!(offer));
    if let Ok((host, _, _folder)) = started {
        while parent_id() == host.terraform {
            thread::sleep(TICK);
            host.retire_earlier_walks();
        }
        host.finish();
    }
}

impl Host {
    pub fn new(terraform: u32, places: Places, witness: Witness) -> Arc<Self> {
        Arc::new(Self {
            terraform,
            places,
            witness: Arc::new(witness),
            connections: Mutex::default(),
            spares: Mutex::default(),
        })
    }

    fn start(
        hub: &Path,
        directory: &Path,
        runs_provisioners: bool,
    ) -> anyhow::Result<(Arc<Self>, Offer, TempDir)> {
        let (terraform, preflight) = (parent_id(), Preflight::of(directory)?);
        if runs_provisioners && !preflight.providers.is_empty() && !Options::read(hub)?.is_forced {
            preflight.ensure_no_nested_terraform(&wrapper::wrapped_programs())?;
        }
        let folder = scratch::private_folder()?;
        let places = Places {
            hub: hub.to_owned(),
            directory: directory.to_owned(),
            sockets: folder.path().to_owned(),
        };
        let mut offer = Offer {
            providers: Map::new(),
            core_log: folder.path().join("core.log"),
        };
        let (link, log) = (Link::open(hub)?, CoreLog::create(&offer.core_log)?);
        let (shared_log, backup) = (log.share()?, Backup::start());
        let began = Update::Began {
            terraform,
            places: places.clone(),
        };
        backup.tell(&began, &[shared_log.as_fd()]);
        let host = Self::new(terraform, places, Witness { link, log, backup });
        thread::scope(|scope| {
            let (host, preflight) = (&host, &preflight);
            let preparing: Vec<_> = (preflight.providers.iter().enumerate())
                .map(|(number, locked)| scope.spawn(move || host.offer(preflight, locked, number)))
                .collect();
            for (locked, prepared) in preflight
                .providers
                .iter()
                .zip(preparing.into_iter().map(|thread| thread.join()))
            {
                match prepared {
                    Ok(Ok(address)) => drop(offer.providers.insert(locked.source.clone(), address)),
                    Ok(Err(why)) => host.witness.link.say_untapped(&locked.source, &why),
                    Err(_) => {}
                }
            }
        });
        Ok((host, offer, folder))
    }

    /// Starts to serve a provider, and returns its entry for `TF_REATTACH_PROVIDERS`.
    fn offer(
        self: &Arc<Self>,
        preflight: &Preflight,
        locked: &Locked,
        number: usize,
    ) -> anyhow::Result<Value> {
        let mut launcher = self.launcher(preflight.executable(locked)?);
        let is_kubernetes = ["/hashicorp/kubernetes", "/opentofu/kubernetes"]
            .iter()
            .any(|end| locked.source.ends_with(end));
        if is_kubernetes && preflight.sets_only(locked, kubeconfig::NEUTRAL_ARGUMENTS) {
            launcher.kubeconfigs = kubeconfig::named_files(&self.places.directory);
        }
        let socket = self.places.sockets.join(number.to_string());
        let listener = UnixListener::bind(&socket).context("cannot create a socket")?;
        // Terraform must be told the protocol's version in advance, and only the provider knows it.
        let spare = launcher.start(None)?;
        let version = spare.protocol_version;
        self.spares.lock().push((locked.source.clone(), spare));
        let listening = Update::Listening {
            locked: locked.clone(),
            executable: launcher.executable.clone(),
        };
        self.witness.backup.tell(&listening, &[listener.as_fd()]);
        self.serve(listener, Arc::new(Station::new(locked.clone(), launcher)));
        // Without `Test`, Terraform would kill `Pid` when it is done with an instance. It also
        // watches `Pid`, which as its own unreaped child still exists after being killed.
        Ok(json!({
            "Protocol": "grpc", "ProtocolVersion": version, "Pid": std::process::id(), "Test": true,
            "Addr": {"Network": "unix", "String": socket},
        }))
    }

    pub fn launcher(&self, executable: PathBuf) -> Launcher {
        Launcher {
            executable,
            places: self.places.clone(),
            witness: self.witness.clone(),
            kubeconfigs: None,
        }
    }

    pub fn serve(self: &Arc<Self>, listener: UnixListener, station: Arc<Station>) {
        let host = self.clone();
        thread::spawn(move || host.accept(&listener, &station));
    }

    /// Terraform probes the socket with an empty connection before each instance that it wants.
    /// A connection without a probe is gRPC dialling again for an instance that has gone.
    fn accept(&self, listener: &UnixListener, station: &Arc<Station>) {
        let mut unspent_probes = 0;
        for stream in listener.incoming().flatten() {
            let _ = stream.set_read_timeout(Some(FIRST_BYTE));
            let is_silent = !matches!(peek(&stream, &mut [0]), Ok([_]));
            if is_silent || stream.set_read_timeout(None).is_err() {
                unspent_probes += 1;
                continue;
            }
            if unspent_probes == 0 && station.has_crashed.load(SeqCst) {
                continue;
            }
            unspent_probes = usize::saturating_sub(unspent_probes, 1);
            self.connect(stream, station);
            self.witness.link.send(&Message::Provider(Provider {
                source: station.locked.source.clone(),
                version: Some(station.locked.version.clone()),
                terraform_version: self.witness.log.terraform_version(),
            }));
        }
    }

    pub fn connect(&self, stream: UnixStream, station: &Arc<Station>) {
        // Under `--force-tap`, a provisioner's own Terraform inherits our sockets. Its providers
        // need its environment.
        let stranger = plugin::peer(&stream).filter(|peer| *peer != self.terraform);
        let walk = match stranger {
            Some(stranger) if !self.may_serve(stranger, &station.locked) => return,
            Some(_) => usize::MAX,
            None => self.retire_earlier_walks(),
        };
        let is_spare = |(source, _): &mut (String, Plugin)| {
            *source == station.locked.source && stranger.is_none()
        };
        let spare = self.spares.lock().extract_if(.., is_spare).next();
        let connection = Arc::new(Connection::new(
            stream,
            station.clone(),
            self.witness.clone(),
            stranger.is_none(),
        ));
        self.connections
            .lock()
            .push((walk, Arc::downgrade(&connection)));
        let station = station.clone();
        thread::spawn(move || {
            let start = || station.launcher.start(stranger);
            connection.run(spare.map_or_else(start, |(_, spare)| Ok(spare)))
        });
    }

    /// It is better for another Terraform to fail than to apply with the wrong version.
    fn may_serve(&self, stranger: u32, locked: &Locked) -> bool {
        let directory = fs::read_link(format!("/proc/{stranger}/cwd")).unwrap_or_default();
        let refusal = locked.ensure_fits(&directory).err().map(|why| {
            format!(
                "the Terraform in {} was refused {} {}: {why:#}. Run without --force-tap, or with --no-tap",
                directory.display(),
                locked.source,
                locked.version
            )
        });
        let refusal = refusal.map(|text| self.witness.link.send(&Message::Notice(text)));
        refusal.is_none()
    }

    /// Terraform never closes a reattached instance, but is done with it when the next walk of its
    /// graph starts. Returns the current walk's number.
    pub fn retire_earlier_walks(&self) -> usize {
        let current = self.witness.log.walks();
        self.witness.report_held(current);
        self.connections.lock().retain(|(walk, connection)| {
            let alive = connection.upgrade();
            alive
                .iter()
                .filter(|connection| *walk < current && connection.is_idle())
                .for_each(|connection| connection.retire());
            alive.is_some()
        });
        current
    }

    pub fn finish(&self) {
        self.spares.lock().clear();
        let connections = std::mem::take(&mut *self.connections.lock());
        connections
            .iter()
            .filter_map(|(_, connection)| connection.upgrade())
            .for_each(|connection| connection.retire());
        while connections
            .iter()
            .any(|(_, connection)| connection.strong_count() > 0)
        {
            thread::sleep(TICK / 5);
        }
        self.witness.report_held(usize::MAX);
        self.witness.backup.dismiss();
    }
}
