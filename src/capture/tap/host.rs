//! Stands in for one Terraform invocation's providers, for as long as that invocation lives.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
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
use super::connection::{Connection, ProviderService, Reporter};
use super::core_log::CoreLog;
use super::link::{HubLink, HubMessage};
use super::marking::Marking;
use super::options::TapOptions;
use super::plugin::{self, Launcher, Plugin};
use super::preflight::{Preflight, ProviderAccess, ProviderOrigin};
use super::{kubeconfig, stand_ins, succession};
use crate::capture::interception::KnownProvider;
use crate::capture::process::descendants::Descendants;
use crate::capture::process::marks::TerraformCommand;
use crate::capture::process::scratch;
use crate::capture::process::variables::Environment;
use crate::model::resource::Provider;
use crate::model::resource::Removal;
use crate::terraform::roots;
use crate::terraform::workspace::Workspace;

/// The name that a host is started under.
pub const NAME: &str = "tfwire-tap";
pub const TICK: Duration = Duration::from_millis(10);
const FIRST_BYTE: Duration = Duration::from_secs(10);

/// What Terraform needs to be told.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub providers: Map<String, Value>,
    pub core_log: PathBuf,
    /// No provider is left for Terraform to start.
    pub is_whole: bool,
    /// The folder of stand-ins for its provisioners' programs, if it needs any.
    pub stand_ins: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HostPaths {
    pub hub: PathBuf,
    /// Terraform's working directory.
    pub directory: PathBuf,
    /// As in `Options`.
    pub run_folder: Option<PathBuf>,
    /// The host's private folder. What crosses the sockets in it holds credentials in the clear.
    pub sockets: PathBuf,
}

/// How a host learns that Terraform is done with an instance, which it never says to the instance.
#[derive(Clone, Copy)]
enum Retirement {
    /// The next walk of the graph starts.
    NextWalk,
    /// A test may keep an instance for many walks. Its log counts the instances that it has closed.
    AllClosed,
    Never,
}

pub struct Host {
    terraform: u32,
    places: HostPaths,
    reporter: Arc<Reporter>,
    /// Each with the number of the graph walk that it began in.
    connections: Mutex<Vec<(usize, Weak<Connection>)>>,
    spares: Mutex<Vec<(String, Plugin)>>,
    retirement: Mutex<Retirement>,
    /// How many connections Terraform has made.
    opened: AtomicUsize,
}

/// The arguments are the hub's folder, and Terraform's name, program and arguments.
pub fn run(arguments: &[OsString]) {
    let [hub, name, program, words @ ..] = arguments else {
        return;
    };
    let _registered = succession::register(hub.as_ref(), parent_id());
    let command = TerraformCommand::here(
        Some(program.into()),
        words,
        &Environment::inherited(),
        Vec::new(),
    );
    let started = Host::start(hub.as_ref(), &name.to_string_lossy(), command);
    let offer = started
        .as_ref()
        .map(|(_, offer, _)| offer)
        .map_err(|error| format!("{error:#}"));
    let _ = writeln!(std::io::stdout(), "{}", json!(offer));
    if let Ok((host, _, _folder)) = started {
        while parent_id() == host.terraform {
            thread::sleep(TICK);
            host.retire_unused();
        }
        host.finish();
    }
}

impl Host {
    pub fn new(terraform: u32, places: HostPaths, reporter: Reporter) -> Arc<Self> {
        Arc::new(Self {
            terraform,
            places,
            reporter: Arc::new(reporter),
            connections: Mutex::default(),
            spares: Mutex::default(),
            retirement: Mutex::new(Retirement::Never),
            opened: AtomicUsize::new(0),
        })
    }

    fn start(
        hub: &Path,
        program: &str,
        mut invoked: TerraformCommand,
    ) -> anyhow::Result<(Arc<Self>, Offer, TempDir)> {
        let (terraform, arguments, options) =
            (parent_id(), invoked.arguments(), TapOptions::read(hub)?);
        let (directory, command) = (&arguments.directory, arguments.command.as_str());
        let workspace = Workspace::at(directory);
        let preflight = Preflight::of(program, &workspace)?;
        let runs_provisioners = matches!(command, "apply" | "destroy" | "test");
        let mut programs = BTreeSet::new();
        if runs_provisioners && !preflight.providers.is_empty() {
            match preflight.provisioners_programs() {
                Err(_) if options.is_forced => {}
                found => programs = found?,
            }
        }
        let folder = scratch::private_folder()?;
        let places = HostPaths {
            hub: hub.to_owned(),
            directory: directory.to_owned(),
            run_folder: options.run_folder.clone(),
            sockets: folder.path().to_owned(),
        };
        let mut offer = Offer {
            providers: Map::new(),
            core_log: folder.path().join("core.log"),
            is_whole: false,
            stand_ins: (!programs.is_empty())
                .then(|| stand_ins::for_provisioners(hub, &programs))
                .transpose()?,
        };
        let (link, log) = (HubLink::open(hub)?, CoreLog::create(&offer.core_log)?);
        let (shared_log, backup) = (log.share()?, Backup::start());
        link.send(&HubMessage::HostBegan);
        let began = Update::Began {
            terraform,
            places: places.clone(),
        };
        backup.tell(&began, &[shared_log.as_fd()]);
        if options.takes_all_traffic {
            let proxied = options.proxy_variables(
                crate::capture::proxy::USER,
                &Environment::inherited(),
                directory,
                hub,
            );
            invoked.proxy = proxied.unwrap_or_default();
        }
        let marking = Some(Marking::read(
            &invoked,
            workspace,
            &link,
            options.keeps_values,
        ));
        let host = Self::new(
            terraform,
            places,
            Reporter {
                link,
                log,
                backup,
                marking,
            },
        );
        thread::scope(|scope| {
            let (host, preflight) = (&host, &preflight);
            let preparing: Vec<_> = (preflight.providers.iter().enumerate())
                .map(|(number, origin)| {
                    scope.spawn(move || host.offer(preflight, origin, number, command))
                })
                .collect();
            for (origin, prepared) in preflight
                .providers
                .iter()
                .zip(preparing.into_iter().map(|thread| thread.join()))
            {
                match prepared {
                    Ok(Ok(address)) => {
                        drop(offer.providers.insert(origin.source().to_owned(), address))
                    }
                    Ok(Err(why)) => host.reporter.link.say_untapped(origin.source(), &why),
                    Err(_) => {}
                }
            }
        });
        offer.is_whole = offer.providers.len() == preflight.providers.len();
        *host.retirement.lock() = match command {
            // The count would include the instances that Terraform started itself.
            "test" if !offer.is_whole => Retirement::Never,
            "test" => Retirement::AllClosed,
            _ => Retirement::NextWalk,
        };
        Ok((host, offer, folder))
    }

    /// Starts to serve a provider, and returns its entry for `TF_REATTACH_PROVIDERS`.
    fn offer(
        self: &Arc<Self>,
        preflight: &Preflight,
        origin: &ProviderOrigin,
        number: usize,
        command: &str,
    ) -> anyhow::Result<Value> {
        let mut launcher = self.launcher(origin, preflight.reach(origin)?);
        // A test file may have provider blocks of its own.
        if let ProviderOrigin::Locked(locked) = origin
            && KnownProvider::of(origin.source()).takes_kubeconfig_overlay
            && command != "test"
            && !preflight.blocks_mention(locked, kubeconfig::ARGUMENT)
        {
            launcher.kubeconfigs = kubeconfig::named_files(&self.places.directory);
        }
        let socket = self.places.sockets.join(number.to_string());
        let listener = UnixListener::bind(&socket).context("cannot create a socket")?;
        let mut entry = if let ProviderOrigin::Reattached { source, entry } = origin {
            self.warn_if_unproxied(source, entry);
            entry.clone()
        } else {
            // Terraform must be told the protocol's version in advance, and only the provider knows it.
            let spare = launcher.start(None)?;
            let version = spare.protocol_version;
            self.spares.lock().push((origin.source().to_owned(), spare));
            // Without `Test`, Terraform would kill `Pid` when it is done with an instance. It also
            // watches `Pid`, which as its own unreaped child still exists after being killed.
            json!({"Protocol": "grpc", "ProtocolVersion": version, "Pid": std::process::id(), "Test": true})
        };
        entry["Addr"] = json!({"Network": "unix", "String": socket});
        let listening = Update::Listening {
            origin: origin.clone(),
            reach: launcher.reach.clone(),
        };
        self.reporter.backup.tell(&listening, &[listener.as_fd()]);
        self.serve(
            listener,
            Arc::new(ProviderService::new(origin.clone(), launcher)),
        );
        Ok(entry)
    }

    fn warn_if_unproxied(&self, source: &str, entry: &Value) {
        let process = entry["Pid"].as_u64().and_then(|id| u32::try_from(id).ok());
        if let (Some(process), Ok(options)) = (process, TapOptions::read(&self.places.hub))
            && !Descendants::with_password(&options.proxy.password).include(process)
        {
            self.reporter.link.say(format!(
                "the traffic of {source} is not recorded: it is the provider's own process ({process}) that needs the proxy's \
                 variables, and it was started without them. Open `tfwire run -- $SHELL`, and start both it and Terraform there"
            ));
        }
    }

    pub fn launcher(&self, origin: &ProviderOrigin, reach: ProviderAccess) -> Launcher {
        Launcher {
            source: origin.source().to_owned(),
            reach,
            places: self.places.clone(),
            reporter: self.reporter.clone(),
            kubeconfigs: None,
        }
    }

    pub fn serve(self: &Arc<Self>, listener: UnixListener, service: Arc<ProviderService>) {
        let host = self.clone();
        thread::spawn(move || host.accept(&listener, &service));
    }

    /// Terraform probes the socket with an empty connection before each instance that it wants.
    /// A connection without a probe is gRPC dialling again for an instance that has gone.
    fn accept(&self, listener: &UnixListener, service: &Arc<ProviderService>) {
        let mut unspent_probes = 0;
        for stream in listener.incoming().flatten() {
            let _ = stream.set_read_timeout(Some(FIRST_BYTE));
            let is_silent = !matches!(peek(&stream, &mut [0]), Ok([_]));
            if is_silent || stream.set_read_timeout(None).is_err() {
                unspent_probes += 1;
                continue;
            }
            if unspent_probes == 0 && service.has_crashed.load(SeqCst) {
                continue;
            }
            unspent_probes = usize::saturating_sub(unspent_probes, 1);
            self.connect(stream, service);
            self.reporter.link.send(&HubMessage::Provider(Provider {
                source: service.origin.source().to_owned(),
                version: service.origin.version().map(str::to_owned),
                terraform_version: self.reporter.log.terraform_version(),
                folder: (self.places.directory.canonicalize().ok())
                    .map(|folder| folder.display().to_string()),
            }));
        }
    }

    pub fn connect(&self, stream: UnixStream, service: &Arc<ProviderService>) {
        // Under `--force-tap`, a provisioner's own Terraform inherits our sockets. Its providers
        // need its environment.
        let stranger = plugin::peer(&stream).filter(|peer| *peer != self.terraform);
        let walk = match stranger {
            Some(stranger) if !self.may_serve(stranger, &service.origin) => return,
            Some(_) => usize::MAX,
            None => {
                let walk = self.retire_unused();
                self.opened.fetch_add(1, SeqCst);
                walk
            }
        };
        let is_spare = |(source, _): &mut (String, Plugin)| {
            source == service.origin.source() && stranger.is_none()
        };
        let spare = self.spares.lock().extract_if(.., is_spare).next();
        let mut ending = self.connections.lock().clone();
        ending.retain(|(_, earlier)| earlier.upgrade().is_some_and(|own| own.is_retired()));
        let connection = Arc::new(Connection::new(
            stream,
            service.clone(),
            self.reporter.clone(),
            stranger.is_none(),
            self.unit(stranger),
        ));
        self.connections
            .lock()
            .push((walk, Arc::downgrade(&connection)));
        let service = service.clone();
        thread::spawn(move || {
            connection.run(|| {
                // Terraform waits for an instance to end, which may hold a lock that the next one needs.
                await_end(&ending);
                spare.map_or_else(|| service.launcher.start(stranger), |(_, spare)| Ok(spare))
            })
        });
    }

    /// The unit of this host's Terraform, or of the one that a provisioner started.
    fn unit(&self, stranger: Option<u32>) -> Option<String> {
        let folder = match stranger {
            Some(process) => working_folder(process),
            None => self.places.directory.canonicalize(),
        };
        roots::unit(&folder.ok()?, self.places.run_folder.as_ref()?)
    }

    /// It is better for another Terraform to fail than to apply with the wrong version.
    fn may_serve(&self, stranger: u32, origin: &ProviderOrigin) -> bool {
        let ProviderOrigin::Locked(locked) = origin else {
            return true;
        };
        let directory = working_folder(stranger).unwrap_or_default();
        let refusal = locked.ensure_fits(&directory).err().map(|why| {
            format!(
                "the Terraform in {} was refused {} {}: {why:#}. Run without --force-tap, or with --no-tap",
                directory.display(),
                locked.source,
                locked.version
            )
        });
        let refusal = refusal.map(|text| self.reporter.link.say(text));
        refusal.is_none()
    }

    /// Ends the instances of earlier walks that Terraform is done with. Returns the current walk's number.
    pub fn retire_unused(&self) -> usize {
        let current = self.reporter.log.walks();
        self.reporter.report_held(current);
        self.report_removals(false);
        let are_unused = match *self.retirement.lock() {
            Retirement::NextWalk => true,
            Retirement::AllClosed => {
                self.reporter.log.closed_instances() == self.opened.load(SeqCst)
            }
            Retirement::Never => false,
        };
        self.connections.lock().retain(|(walk, connection)| {
            let alive = connection.upgrade();
            alive
                .iter()
                .filter(|connection| are_unused && *walk < current && connection.is_idle())
                .for_each(|connection| connection.retire());
            alive.is_some()
        });
        current
    }

    fn report_removals(&self, has_ended: bool) {
        for (address, manner) in self.reporter.log.take_removals(has_ended) {
            let unit = self.unit(None);
            self.reporter.link.send(&HubMessage::Removal(Removal {
                address,
                unit,
                manner,
            }));
        }
    }

    pub fn finish(&self) {
        self.spares.lock().clear();
        let connections = std::mem::take(&mut *self.connections.lock());
        connections
            .iter()
            .filter_map(|(_, connection)| connection.upgrade())
            .for_each(|connection| connection.retire());
        await_end(&connections);
        self.reporter.report_held(usize::MAX);
        self.report_removals(true);
        self.reporter.link.send(&HubMessage::HostFinished);
        self.reporter.backup.dismiss();
    }
}

fn working_folder(process: u32) -> std::io::Result<PathBuf> {
    fs::read_link(format!("/proc/{process}/cwd"))
}

/// A connection is dropped when its provider's process has ended.
fn await_end(connections: &[(usize, Weak<Connection>)]) {
    while connections.iter().any(|(_, own)| own.strong_count() > 0) {
        thread::sleep(TICK / 5);
    }
}
