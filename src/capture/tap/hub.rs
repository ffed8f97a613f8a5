//! The tap's end in `tfwire run`: puts the wrappers in place, and records what hosts report.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Context;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::inbox::Inbox;
use super::link::{HubMessage, Invoked, SOCKET};
use super::options::{OPTIONS_FILE, TapOptions};
use super::stand_ins;
use crate::capture::process::marks::TerraformCommand;
use crate::capture::process::scratch;
use crate::capture::proxy::Instances;
use crate::diagnosis::invalid_plan;
use crate::model::event::{Event, EventSink, Gap, Notice};
use crate::model::resource::{Action, Mode, Phase, ResourceChange};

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
    /// Those that have not handed over, each with what to say of that.
    launchers: BTreeMap<u32, String>,
    too_old: Option<PathBuf>,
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
        options: &TapOptions,
        sink: Arc<dyn EventSink>,
        instances: Instances,
    ) -> anyhow::Result<Self> {
        let folder = scratch::private_folder()?;
        let hub = folder.path();
        fs::write(hub.join(OPTIONS_FILE), serde_json::to_vec(options)?)?;
        let listener = UnixListener::bind(hub.join(SOCKET)).context("cannot create a socket")?;
        environment.extend(stand_ins::for_command(hub, command)?);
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

    /// The folder of the last Terraform that was too old to be tapped.
    pub fn folder_of_too_old(&self) -> Option<PathBuf> {
        self.invocations.lock().too_old.clone()
    }

    /// Once the command has gone, waits a little for the hosts to finish.
    pub fn settle(&self) {
        let started = Instant::now();
        while self.inbox.has_open_links() && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
        self.inbox.catch_up();
        for message in std::mem::take(&mut self.invocations.lock().launchers).into_values() {
            self.sink.emit(Event::Notice(Notice::now(message)));
        }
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
    fn handle(&self, message: HubMessage) {
        if let HubMessage::Began(change) | HubMessage::Ended(change) = &message
            && let Some(call) = change.call()
        {
            (self.instances).note_call(call, matches!(message, HubMessage::Began(_)));
        }
        match message {
            HubMessage::Notice(notice) => self.sink.alert(notice),
            HubMessage::Invoked(invoked) => {
                let most = &mut self.invocations.lock().most;
                *most = (*most).max(Some(invoked));
            }
            HubMessage::Untapped(process, command) => {
                self.sink.withhold_values();
                self.invocations
                    .lock()
                    .untapped
                    .push((Some(process), command));
            }
            HubMessage::Launcher(process, message) => {
                self.invocations.lock().launchers.insert(process, message);
            }
            HubMessage::HandedOver(process) => {
                let mut invocations = self.invocations.lock();
                if invocations.launchers.remove(&process).is_some() {
                    (invocations.untapped).retain(|(own, _)| *own != Some(process));
                }
            }
            HubMessage::TooOld(folder) => self.invocations.lock().too_old = Some(folder),
            HubMessage::HostBegan | HubMessage::HostFinished => {}
            HubMessage::Decided {
                instance,
                source,
                process,
                decision,
            } => self.instances.decide(&instance, source, process, decision),
            HubMessage::Provider(provider) => self.sink.emit(Event::Provider(provider)),
            HubMessage::Removal(removal) => self.sink.emit(Event::Removal(removal)),
            HubMessage::Began(change) => self.begin(change),
            HubMessage::Sensitive(sensitive) => self.sink.learn_sensitive(sensitive),
            HubMessage::Ended(change) if self.is_uneventful(&change) => {
                self.sink.learn_secrets(Event::Resource(change))
            }
            HubMessage::Ended(mut change) => {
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
    /// makes requests. The tap marks those creates that may be the new name of something destroyed.
    fn is_uneventful(&self, change: &ResourceChange) -> bool {
        let used_proxy = change
            .call()
            .is_some_and(|call| self.instances.last_used(&call.instance) >= Some(call.started));
        let is_kept = !change.prior.is_absent() && !change.planned.is_absent();
        change.phase == Phase::Plan
            && change.action != Action::Create
            && !is_kept
            && !used_proxy
            && !change.has_failed()
            && invalid_plan::attribute(change).is_none()
    }
}

/// A provider block is mostly credentials, not all of them marked, so only its names are kept.
/// The recorder decides what becomes of the copy in `setup`.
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
