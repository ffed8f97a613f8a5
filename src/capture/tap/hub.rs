//! The tap's end in `tfwire run`: puts the wrappers in place, and records what hosts report.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::Context;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::inbox::Inbox;
use super::kubeconfig::Clusters;
use super::link::{Invoked, Message, SOCKET};
use super::options::{OPTIONS_FILE, Options};
use super::{PROGRAMS, TERRAGRUNT, wrapper};
use crate::capture::process::marks::TerraformCommand;
use crate::capture::process::scratch;
use crate::capture::proxy::Instances;
use crate::model::event::{Event, EventSink, Gap, Notice};
use crate::model::resource::{Mode, Phase, ResourceChange};

/// How long hosts get to end their providers once the command has gone.
const GRACE: Duration = Duration::from_secs(5);

/// A running tap. Dropping it removes the wrappers.
pub struct Tap {
    folder: TempDir,
    sink: Arc<dyn EventSink>,
    inbox: Arc<Inbox>,
    invocations: Arc<Mutex<Invocations>>,
}

/// What the wrappers were called for.
#[derive(Default)]
struct Invocations {
    most: Option<Invoked>,
    untapped: Vec<(Option<u32>, Result<TerraformCommand, String>)>,
}

/// Who learns what the tap sees.
struct Observers {
    sink: Arc<dyn EventSink>,
    instances: Instances,
    invocations: Arc<Mutex<Invocations>>,
}

impl Tap {
    /// Adjusts the command and the variables added to its environment so that it is tapped.
    pub fn start(
        command: &mut [OsString],
        environment: &mut Vec<(OsString, OsString)>,
        options: &Options,
        sink: Arc<dyn EventSink>,
        instances: Instances,
    ) -> anyhow::Result<Self> {
        let folder = scratch::private_folder()?;
        let (hub, own) = (folder.path(), env::current_exe()?);
        fs::write(hub.join(OPTIONS_FILE), serde_json::to_vec(options)?)?;
        let listener = UnixListener::bind(hub.join(SOCKET)).context("cannot create a socket")?;
        let link = |subfolder: &str, name: &str, target: &Path| {
            let path = hub.join(subfolder).join(name);
            fs::create_dir_all(hub.join(subfolder))
                .and_then(|()| symlink(target, &path))
                .map(|()| path)
        };
        // A wrapper for a program that is not installed would make scripts think that it is.
        // Each has a folder to itself, which it can take off `PATH`.
        let mut folders = Vec::new();
        let wrapped = PROGRAMS.into_iter().chain([TERRAGRUNT]);
        for name in wrapped.clone().filter(|name| which::which(name).is_ok()) {
            let folder = format!("{name}-bin");
            link(&folder, name, &own)?;
            folders.push(hub.join(folder));
        }
        let mut direct = None;
        if let Some(program) = command
            .first()
            .map(PathBuf::from)
            .filter(|program| program.components().count() > 1)
            && let Some(name) = wrapped.clone().find(|name| program.ends_with(name))
        {
            link("direct", wrapper::TARGET, &std::path::absolute(program)?)?;
            direct = Some(link("direct", name, &own)?);
        }
        let path = env::var_os("PATH").context("PATH is not set")?;
        let path = env::join_paths(folders.into_iter().chain(env::split_paths(&path)))?;

        environment.push(("PATH".into(), path));
        command
            .iter_mut()
            .zip(direct)
            .for_each(|(program, wrapper)| *program = wrapper.into());
        let invocations = Arc::<Mutex<_>>::default();
        let observers = Observers {
            sink: sink.clone(),
            instances: instances.clone(),
            invocations: invocations.clone(),
        };
        let inbox = Inbox::new(move |message| observers.handle(message));
        let unread = Arc::downgrade(&inbox);
        instances
            .before_traffic(move || unread.upgrade().iter().for_each(|inbox| inbox.catch_up()));
        let tap = Self {
            folder,
            sink,
            inbox: inbox.clone(),
            invocations,
        };
        thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                inbox.follow(stream);
            }
        });
        Ok(tap)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The commands that were left untapped, each with its process.
    pub fn take_untapped(&self) -> Vec<(Option<u32>, Result<TerraformCommand, String>)> {
        std::mem::take(&mut self.invocations.lock().untapped)
    }

    /// Once the command has gone, waits a little for the hosts to finish.
    pub fn settle(&self) {
        let started = Instant::now();
        while self.inbox.has_open_links() && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
        self.inbox.catch_up();
        let notice = match self.invocations.lock().most {
            None => Notice::now(
                "the command ran no `terraform` or `tofu` from PATH, so only its traffic is recorded".into(),
            ),
            Some(Invoked::Terragrunt) => Notice::of_gap(
                Gap::Traffic,
                "terragrunt ran no `terraform` or `tofu` from PATH, so nothing of it is recorded. Pass --all-traffic to see its traffic".into(),
            ),
            Some(Invoked::WithoutProviders) => Notice::now(
                "no command used a provider. Pass --all-traffic to see Terraform's own traffic".into(),
            ),
            Some(Invoked::Terraform) => return,
        };
        self.sink.emit(Event::Notice(notice));
    }
}

impl Observers {
    fn handle(&self, message: Message) {
        if let Message::Began(change) | Message::Ended(change) = &message
            && let Some(call) = change.call()
        {
            (self.instances).note_call(call, matches!(message, Message::Began(_)));
        }
        match message {
            Message::Notice(notice) => self.sink.alert(notice),
            Message::Invoked(invoked) => {
                let most = &mut self.invocations.lock().most;
                *most = (*most).max(Some(invoked));
            }
            Message::Untapped(process, command) => {
                self.sink.withhold_values();
                self.invocations
                    .lock()
                    .untapped
                    .push((Some(process), command));
            }
            Message::HostBegan | Message::HostFinished => {}
            Message::Decided {
                instance,
                source,
                process,
                decision,
            } => self.instances.decide(&instance, source, process, decision),
            // On a failure the clusters stay unknown, and are tunnelled.
            Message::Kubeconfig { instance, files } => {
                drop(Clusters::read(&files).and_then(|own| own.entrust(&instance, &self.instances)))
            }
            Message::Provider(provider) => self.sink.emit(Event::Provider(provider)),
            Message::Began(change) => self.begin(change),
            Message::Sensitive(sensitive) => self.sink.learn_sensitive(sensitive),
            Message::Ended(change) if self.is_uneventful(&change) => {
                self.sink.learn_secrets(Event::Resource(change))
            }
            Message::Ended(mut change) => {
                if let Some(call) = change.call_mut() {
                    call.used_proxy = self.instances.last_used(&call.instance).is_some();
                }
                if change.mode == Mode::Provider {
                    forget_settings(&mut change);
                }
                self.sink.emit(Event::Resource(change));
            }
        }
    }

    fn begin(&self, change: Box<ResourceChange>) {
        // Plans take no time, and a provider block is mostly credentials.
        if change.phase == Phase::Plan || !matches!(change.mode, Mode::Managed | Mode::Data) {
            return self.sink.learn_secrets(Event::Call(change));
        }
        self.sink.emit(Event::Call(change));
    }

    /// The plan of a create or a destroy says nothing that the apply does not, unless it fails or
    /// makes requests.
    fn is_uneventful(&self, change: &ResourceChange) -> bool {
        let used_proxy = change
            .call()
            .is_some_and(|call| self.instances.last_used(&call.instance) >= Some(call.started));
        let is_kept = !change.prior.is_absent() && !change.planned.is_absent();
        change.phase == Phase::Plan && !is_kept && !used_proxy && !change.has_failed()
    }
}

/// A provider block is mostly credentials, not all of them marked, so only its names are kept.
fn forget_settings(change: &mut ResourceChange) {
    let settings = change
        .configured
        .value
        .as_object_mut()
        .into_iter()
        .flatten();
    settings.for_each(|(_, value)| drop(value.take()));
    change.schema = Default::default();
}
