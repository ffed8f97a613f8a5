//! Stands in for one Terraform invocation's providers, for as long as that invocation lives.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Context;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::connection::{Connection, Station, Witness};
use super::core_log::CoreLog;
use super::link::{ACCESS_FILE, Link, Message};
use super::plugin::{self, Launcher, Plugin};
use super::survey::{Locked, Survey};
use crate::resource::Provider;
use crate::terraform::signals;

/// The name that a host is started under.
pub const NAME: &str = "tfwire-tap";
const TICK: Duration = Duration::from_millis(10);
const FIRST_BYTE: Duration = Duration::from_secs(10);

/// What Terraform needs to be told.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub providers: Map<String, Value>,
    pub core_log: PathBuf,
}

struct Host {
    terraform: u32,
    witness: Arc<Witness>,
    /// Each with the number of the graph walk that it began in.
    connections: Mutex<Vec<(usize, Weak<Connection>)>>,
    spares: Mutex<Vec<(String, Plugin)>>,
}

/// The arguments are the hub's folder and Terraform's working directory.
pub fn run(arguments: &[OsString]) -> ExitCode {
    // Providers share Terraform's process group, so that they get its signals and its terminal.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .filter(|signal| !signals::is_ignored(*signal))
    {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    let started = match arguments {
        [hub, directory] => plugin::private_folder().and_then(|folder| {
            Ok((
                Host::start(hub.as_ref(), directory.as_ref(), folder.path())?,
                folder,
            ))
        }),
        _ => return ExitCode::FAILURE,
    };
    let offer = started
        .as_ref()
        .map(|((_, offer), _)| offer)
        .map_err(|error| format!("{error:#}"));
    let _ = writeln!(std::io::stdout(), "{}", json!(offer));
    if let Ok(((host, _), _folder)) = started {
        while parent_id() == host.terraform {
            thread::sleep(TICK);
            host.retire_earlier_walks();
        }
        host.finish();
    }
    ExitCode::SUCCESS
}

impl Host {
    fn start(hub: &Path, directory: &Path, folder: &Path) -> anyhow::Result<(Arc<Self>, Offer)> {
        let (terraform, survey) = (parent_id(), Survey::of(directory)?);
        let access = serde_json::from_slice(&fs::read(hub.join(ACCESS_FILE))?)?;
        let mut offer = Offer {
            providers: Map::new(),
            core_log: folder.join("core.log"),
        };
        let witness = Arc::new(Witness {
            link: Link::open(hub)?,
            log: CoreLog::create(&offer.core_log)?,
        });
        let host = Arc::new(Self {
            terraform,
            witness,
            connections: Mutex::default(),
            spares: Mutex::default(),
        });
        let prepare = |(number, locked): (usize, &Locked)| {
            let launcher = Launcher::new(survey.executable(locked)?, directory, folder, &access);
            let socket = folder.join(number.to_string());
            let listener =
                UnixListener::bind(&socket).context("TMPDIR is too long for a socket")?;
            // Terraform must be told the protocol's version in advance, and only the provider knows it.
            let spare = launcher.start(None)?;
            let version = spare.protocol_version;
            host.spares.lock().push((locked.source.clone(), spare));
            let (host, locked) = (host.clone(), locked.clone());
            thread::spawn(move || host.serve(&listener, &locked, &launcher));
            // Without `Test`, Terraform would kill `Pid` when it is done with an instance.
            anyhow::Ok(json!({
                "Protocol": "grpc", "ProtocolVersion": version, "Pid": std::process::id(), "Test": true,
                "Addr": {"Network": "unix", "String": socket},
            }))
        };
        thread::scope(|scope| {
            let preparing: Vec<_> = survey
                .providers
                .iter()
                .enumerate()
                .map(|provider| scope.spawn(move || prepare(provider)))
                .collect();
            for (locked, prepared) in survey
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
        Ok((host, offer))
    }

    /// Terraform probes the socket with an empty connection before each instance that it wants.
    /// A connection without a probe is gRPC dialling again for an instance that has gone.
    fn serve(&self, listener: &UnixListener, locked: &Locked, launcher: &Launcher) {
        let station = Arc::new(Station::new(&locked.source));
        let mut unspent_probes = 0;
        for mut stream in listener.incoming().flatten() {
            let mut first = [0];
            let _ = stream.set_read_timeout(Some(FIRST_BYTE));
            if stream.read_exact(&mut first).is_err() || stream.set_read_timeout(None).is_err() {
                unspent_probes += 1;
                continue;
            }
            if unspent_probes == 0 && station.has_crashed.load(SeqCst) {
                continue;
            }
            unspent_probes = usize::saturating_sub(unspent_probes, 1);
            self.witness.link.send(&Message::Provider(Provider {
                source: locked.source.clone(),
                version: Some(locked.version.clone()),
                terraform_version: self.witness.log.terraform_version(),
            }));
            self.connect(stream, first[0], &station, launcher);
        }
    }

    fn connect(&self, stream: UnixStream, first: u8, station: &Arc<Station>, launcher: &Launcher) {
        // A provisioner's own Terraform inherits our sockets, and its providers need its environment.
        let stranger = plugin::peer(&stream).filter(|peer| *peer != self.terraform);
        let walk = if stranger.is_some() {
            usize::MAX
        } else {
            self.retire_earlier_walks()
        };
        let is_spare =
            |(source, _): &mut (String, Plugin)| *source == station.source && stranger.is_none();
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
        let launcher = launcher.clone();
        thread::spawn(move || {
            connection.run(
                first,
                spare.map_or_else(|| launcher.start(stranger), |(_, spare)| Ok(spare)),
            )
        });
    }

    /// Terraform never closes a reattached instance, but is done with it when the next walk of its
    /// graph starts. Returns the current walk's number.
    fn retire_earlier_walks(&self) -> usize {
        let current = self.witness.log.walks();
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

    fn finish(&self) {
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
        for failure in self.witness.log.take_failures() {
            self.witness.link.send(&Message::Ended(failure.into()));
        }
    }
}
