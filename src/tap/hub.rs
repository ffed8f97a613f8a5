//! The tap's end in `tfwire run`: puts the wrappers in place, and records what hosts report.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::Context;
use tempfile::TempDir;

use super::link::{ACCESS_FILE, Message, SOCKET};
use super::{PROGRAMS, plugin, wrapper};
use crate::event::{Event, EventSink, Notice};
use crate::proxy::{Access, Activity};
use crate::resource::{Mode, Phase, ResourceChange};

/// How long hosts get to end their providers once the command has gone.
const GRACE: Duration = Duration::from_secs(5);

/// A running tap. Dropping it waits for the hosts to finish.
pub struct Tap {
    _folder: TempDir,
    shared: Arc<Shared>,
}

struct Shared {
    sink: Arc<dyn EventSink>,
    activity: Activity,
    was_used: AtomicBool,
    links: AtomicUsize,
}

impl Tap {
    /// Adjusts the command and the variables added to its environment so that it is tapped.
    pub fn start(
        command: &mut [OsString],
        environment: &mut Vec<(OsString, OsString)>,
        proxy: &Access,
        activity: Activity,
        sink: Arc<dyn EventSink>,
    ) -> anyhow::Result<Self> {
        let folder = plugin::private_folder()?;
        let (hub, own) = (folder.path(), env::current_exe()?);
        fs::write(hub.join(ACCESS_FILE), serde_json::to_vec(proxy)?)?;
        let listener =
            UnixListener::bind(hub.join(SOCKET)).context("TMPDIR is too long for a socket")?;
        let link = |subfolder: &str, name: &str, target: &Path| {
            let path = hub.join(subfolder).join(name);
            fs::create_dir_all(hub.join(subfolder))
                .and_then(|()| symlink(target, &path))
                .map(|()| path)
        };
        // A wrapper for a program that is not installed would make scripts think that it is.
        for name in PROGRAMS
            .into_iter()
            .filter(|name| which::which(name).is_ok())
        {
            link("bin", name, &own)?;
        }
        let mut direct = None;
        if let Some(program) = command
            .first()
            .map(PathBuf::from)
            .filter(|program| program.components().count() > 1)
            && let Some(name) = PROGRAMS.into_iter().find(|name| program.ends_with(name))
        {
            link("direct", wrapper::TARGET, &std::path::absolute(program)?)?;
            direct = Some(link("direct", name, &own)?);
        }
        let path = env::var_os("PATH").context("PATH is not set")?;
        let path = env::join_paths([hub.join("bin")].into_iter().chain(env::split_paths(&path)))?;

        environment.push(("PATH".into(), path));
        command
            .iter_mut()
            .zip(direct)
            .for_each(|(program, wrapper)| *program = wrapper.into());
        let shared = Arc::new(Shared {
            sink,
            activity,
            was_used: AtomicBool::new(false),
            links: AtomicUsize::new(0),
        });
        let accepting = shared.clone();
        thread::spawn(move || {
            listener
                .incoming()
                .map_while(Result::ok)
                .for_each(|stream| accepting.clone().accept(stream))
        });
        Ok(Self {
            _folder: folder,
            shared,
        })
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let started = Instant::now();
        while self.shared.links.load(SeqCst) > 0 && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
        if !self.shared.was_used.load(SeqCst) {
            self.shared.handle(Message::Notice("the command ran no `terraform` or `tofu` from PATH, so only its traffic is recorded".into()));
        }
    }
}

impl Shared {
    fn accept(self: Arc<Self>, stream: UnixStream) {
        self.links.fetch_add(1, SeqCst);
        self.was_used.store(true, SeqCst);
        thread::spawn(move || {
            let lines = BufReader::new(&stream).split(b'\n').map_while(Result::ok);
            for message in lines.filter_map(|line| serde_json::from_slice(&line).ok()) {
                let is_awaited = matches!(message, Message::Secrets(_));
                self.handle(message);
                let _ = (&stream).write_all(&[0][..usize::from(is_awaited)]);
            }
            self.links.fetch_sub(1, SeqCst);
        });
    }

    fn handle(&self, message: Message) {
        match message {
            Message::Notice(message) => self.sink.emit(Event::Notice(Notice::now(message))),
            Message::Provider(provider) => self.sink.emit(Event::Provider(provider)),
            Message::Secrets(change) => self.sink.learn_secrets(Event::Resource(change)),
            Message::Ended(change) if self.is_uneventful(&change) => {
                self.sink.learn_secrets(Event::Resource(change))
            }
            Message::Ended(mut change) => {
                if let Some(call) = &mut change.call {
                    call.used_proxy = self.activity.last_used(&call.instance).is_some();
                }
                if change.mode == Mode::Provider {
                    forget_settings(&mut change);
                }
                self.sink.emit(Event::Resource(change));
            }
        }
    }

    /// A validation or a plan says nothing that the apply does not, unless it fails or makes requests.
    fn is_uneventful(&self, change: &ResourceChange) -> bool {
        let used_proxy = change
            .call
            .as_ref()
            .is_some_and(|call| self.activity.last_used(&call.instance) >= Some(call.started));
        matches!(change.phase, Phase::Validate | Phase::Plan)
            && !used_proxy
            && change.diagnostics.iter().all(|d| !d.error)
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
    change.schema.clear();
}
