//! The hub's end of every link.
//!
//! A host does not wait for the hub, and its messages are left to gather: waking for each costs as
//! much as handling it. What must not overtake them, such as a request that holds one of their
//! secrets, calls `catch_up` first.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::conduit::peek;
use super::lines::Lines;
use super::link::{AWAITED, HubMessage};

/// Short enough that a busy host does not fill its socket.
const GATHERING: Duration = Duration::from_millis(10);

pub struct Inbox {
    handle: Arc<dyn Fn(HubMessage) + Send + Sync>,
    links: Mutex<Vec<Arc<OpenLink>>>,
}

struct OpenLink {
    stream: UnixStream,
    /// Held while messages are handled, which keeps them in order.
    lines: Mutex<Lines>,
    has_host: AtomicBool,
}

impl Inbox {
    pub fn new(handle: impl Fn(HubMessage) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            handle: Arc::new(handle),
            links: Mutex::default(),
        })
    }

    /// Reads a link until it closes.
    pub fn follow(self: &Arc<Self>, stream: UnixStream) {
        let (inbox, lines) = (self.clone(), Mutex::default());
        let link = Arc::new(OpenLink {
            stream,
            lines,
            has_host: AtomicBool::new(false),
        });
        self.links.lock().push(link.clone());
        thread::spawn(move || {
            while let Ok([_]) = peek(&link.stream, &mut [0]) {
                inbox.read_waiting(&link);
                // The sender of a message that outgrows the socket is held up until it is read.
                if !link.lines.lock().is_within_line() {
                    thread::sleep(GATHERING);
                }
            }
            // Another thread may still be handling the last messages.
            let _handled = link.lines.lock();
            if link.has_host.load(SeqCst) {
                (inbox.handle)(HubMessage::loss(
                    "the plugin tap was killed, and Terraform's later calls were not seen",
                ));
            }
            inbox.links.lock().retain(|open| !Arc::ptr_eq(open, &link));
        });
    }

    pub fn has_open_links(&self) -> bool {
        !self.links.lock().is_empty()
    }

    /// Returns when every message that has been sent is handled, but for those that are awaited.
    pub fn catch_up(&self) {
        let links = self.links.lock().clone();
        links.iter().for_each(|link| self.read_waiting(link));
    }

    fn read_waiting(&self, link: &Arc<OpenLink>) {
        let mut lines = link.lines.lock();
        let waiting = rustix::io::ioctl_fionread(&link.stream).unwrap_or(0);
        let mut bytes = vec![0; waiting as usize];
        if (&link.stream).read_exact(&mut bytes).is_ok() {
            // This may be the proxy's thread, where no fault may reach the traffic.
            lines.feed(&bytes, |line| {
                let delivered = catch_unwind(AssertUnwindSafe(|| self.deliver(line, link)));
                if !matches!(delivered, Ok(Ok(()))) {
                    (self.handle)(HubMessage::loss(
                        "a report of the plugin tap could not be read",
                    ));
                    if line.first() == Some(&AWAITED) {
                        let _ = (&link.stream).write_all(&[0]);
                    }
                }
            });
        }
    }

    fn deliver(&self, line: &[u8], link: &Arc<OpenLink>) -> serde_json::Result<()> {
        match serde_json::from_slice(line)? {
            HubMessage::HostBegan => link.has_host.store(true, SeqCst),
            HubMessage::HostFinished => link.has_host.store(false, SeqCst),
            // These wait for files, and so does only their sender.
            message if message.is_awaited() => {
                let (handle, link) = (self.handle.clone(), link.clone());
                thread::spawn(move || {
                    let _ = catch_unwind(AssertUnwindSafe(|| handle(message)));
                    (&link.stream).write_all(&[0])
                });
            }
            message => (self.handle)(message),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;
    use std::sync::mpsc;

    use super::*;
    use crate::capture::tap::link::{HubLink, SOCKET};
    use crate::model::resource::ResourceChange;

    fn linked(handle: impl Fn(HubMessage) + Send + Sync + 'static) -> (HubLink, Arc<Inbox>) {
        let folder = tempfile::tempdir().unwrap();
        let listener = UnixListener::bind(folder.path().join(SOCKET)).unwrap();
        let (link, inbox) = (HubLink::open(folder.path()).unwrap(), Inbox::new(handle));
        inbox.follow(listener.accept().unwrap().0);
        (link, inbox)
    }

    fn began(type_name: &str) -> HubMessage {
        HubMessage::Began(Box::new(ResourceChange {
            type_name: type_name.into(),
            ..ResourceChange::default()
        }))
    }

    #[test]
    fn whatever_was_sent_is_handled_in_order_once_it_has_caught_up() {
        let (tell, handled) = mpsc::channel();
        let (link, inbox) = linked(move |message| match message {
            HubMessage::Began(change) if change.type_name == "faulty" => panic!("a fault"),
            HubMessage::Began(change) => tell.send(change.type_name).unwrap(),
            HubMessage::Notice(notice) => tell.send(format!("{:?}", notice.gap)).unwrap(),
            _ => {}
        });
        for size in (0..200).chain([5 << 20]) {
            let names = ["a".repeat(size), "b".into()];
            names.iter().for_each(|name| link.send(&began(name)));
            inbox.catch_up();
            assert!(handled.try_iter().eq(names), "{size}");
        }
        link.send(&began("faulty"));
        link.send(&began("later"));
        inbox.catch_up();
        assert!(handled.try_iter().eq(["Some(Records)", "later"]));
    }

    #[test]
    fn an_awaited_message_holds_up_only_its_sender() {
        let (stall, stalled) = mpsc::channel();
        let terminal = Arc::new(Mutex::new(Vec::new()));
        let (shared, paused) = (terminal.clone(), terminal.lock());
        let (link, inbox) = linked(move |_| {
            stall.send(()).unwrap();
            shared.lock().push("notice");
        });
        let sender = thread::spawn(move || link.send(&HubMessage::Sensitive(Default::default())));
        stalled.recv().unwrap();
        inbox.catch_up();
        drop(paused);
        sender.join().unwrap();
        assert_eq!(*terminal.lock(), ["notice"]);
    }
}
