//! The intercepting proxy. It forwards bytes unchanged, unless a `Hook` decides otherwise, and emits
//! events; it never waits for a check.
//!
//! A client connection passes through `accept` (credentials, `CONNECT`), `tunnel` (decrypt, or
//! relay untouched) and `serve` (HTTP on both sides), where `capture` copies what goes by. Each
//! client connection has an upstream connection of its own, with the same HTTP version.

mod accept;
mod body;
mod capture;
mod client;
mod dial;
mod failure;
mod greeting;
mod handshake;
mod hook;
mod hosts;
mod http1;
mod instances;
mod own_traffic;
mod parent;
mod pings;
mod private;
mod relay;
mod reply;
mod serve;
mod target;
mod tunnel;
mod upstream;

use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::{Semaphore, oneshot};

use crate::capture::interception::KnownProvider;
use crate::capture::interception::process::{self, Ends};
use crate::capture::tls::{Authority, Identity, Trust};
use crate::model::event::{Event, EventSink, Gap, Notice};
use crate::model::exchange::{ExchangeId, Timestamp};
pub use hook::{Hook, HookAction, HookDecision};
pub use instances::{Instances, tapped_instance};
pub use parent::Parents;
pub use reply::Reply;
pub use target::{HostPattern, Target};

/// The proxy user name that stands for no provider instance in particular.
pub const USER: &str = "tfwire";
/// The instance of every provider that someone else started, and that therefore comes as `USER`.
pub const REATTACHED: &str = "reattached";

/// Where the proxy is. The user name may be anything, and is recorded as a request's `instance`
/// unless it is `USER`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Access {
    pub address: std::net::SocketAddr,
    pub password: String,
}

impl Access {
    pub fn url(&self, user: &str) -> String {
        format!("http://{user}:{}@{}", self.password, self.address)
    }

    /// Asks for a tunnel on behalf of a client that believes it connects to `server` directly.
    pub fn steered_request(&self, user: &str, server: SocketAddr) -> String {
        let credentials = BASE64_STANDARD.encode(format!("{user}:{}", self.password));
        format!(
            "CONNECT {server} HTTP/1.1\r\nProxy-Authorization: Basic {credentials}\r\n{}: yes\r\n\r\n",
            accept::STEERED
        )
    }
}

pub struct ProxySettings {
    /// How many clients are served at once. More wait, where they would run out of sockets and fail.
    pub connections: usize,
    pub authority: Authority,
    /// Signs for a server that only an instance's own roots vouch for. It is added to those roots
    /// and to no bundle, so another client in that process refuses it, as it would the server.
    pub private_authority: Authority,
    /// Clients must present it, under any user name.
    pub password: Option<String>,
    pub network: Network,
    /// Its clients are a command that we run, and not whoever sets `HTTPS_PROXY`.
    pub is_for_command: bool,
    /// Why the clients that the tap did not start are tunnelled, if they are.
    pub objection_to_untapped: Option<String>,
    /// Without one, every request is forwarded as it is.
    pub hook: Option<Arc<dyn Hook>>,
}

impl ProxySettings {
    fn is_offline(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| hook.is_offline())
    }
}

/// How APIs are reached. In each list the first matching entry counts.
pub struct Network {
    pub trust: Arc<Trust>,
    /// What is left of it without the roots in the variables of single providers, if there are any.
    pub common_trust: Option<Arc<Trust>>,
    pub parents: Parents,
    pub connect_to: Vec<(HostPattern, Target)>,
    /// `None` decrypts a host without offering the certificate that it asks for.
    pub identities: Vec<(HostPattern, Option<Identity>)>,
    pub passthrough: Vec<HostPattern>,
}

/// A running proxy. Dropping it closes every connection and records those still in flight.
pub struct Proxy {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
    instances: Instances,
    /// Shared with every client's socket.
    clients: Arc<()>,
}

impl Proxy {
    pub fn start(
        listener: TcpListener,
        settings: ProxySettings,
        sink: Arc<dyn EventSink>,
    ) -> std::io::Result<Self> {
        let (instances, clients) = (Instances::default(), Arc::new(()));
        let counted = Arc::downgrade(&clients);
        let places = Arc::new(Semaphore::new(settings.connections));
        let shared = Arc::new(Shared {
            instances: instances.clone(),
            address: listener.local_addr()?,
            settings,
            sink,
            hosts: hosts::Hosts::default(),
            untrusted: OnceLock::new(),
            last_id: AtomicU64::new(0),
        });
        // One thread outruns any apply, and spends nothing on handing tasks between threads.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        listener.set_nonblocking(true)?;
        let listener = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("proxy".into()).spawn(move || {
            runtime.spawn(accept::listen(listener, shared, places, counted));
            let _ = runtime.block_on(stopped);
            // Does not wait for a name lookup that is stuck.
            runtime.shutdown_timeout(Duration::from_millis(100));
        })?;
        Ok(Self {
            stop: Some(stop),
            thread: Some(thread),
            instances,
            clients,
        })
    }

    pub fn instances(&self) -> Instances {
        self.instances.clone()
    }

    /// Whether no client is connected, now or before `time` is over.
    pub fn falls_idle_within(&self, time: Duration) -> bool {
        let started = Instant::now();
        while Arc::strong_count(&self.clients) > 1 {
            if started.elapsed() >= time {
                return false;
            }
            thread::sleep(Duration::from_millis(2));
        }
        true
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        drop(self.stop.take());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What every connection uses.
struct Shared {
    address: SocketAddr,
    settings: ProxySettings,
    sink: Arc<dyn EventSink>,
    hosts: hosts::Hosts,
    instances: Instances,
    /// A CA that no client trusts, for the servers that nobody vouches for.
    untrusted: OnceLock<Option<Authority>>,
    last_id: AtomicU64,
}

impl Shared {
    fn next_id(&self) -> ExchangeId {
        ExchangeId(self.last_id.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn untrusted_authority(&self) -> Option<&Authority> {
        let create = || Some(Authority::temporary().ok()?.0);
        self.untrusted.get_or_init(create).as_ref()
    }

    fn notice(&self, message: String) {
        self.sink.emit(Event::Notice(Notice::now(message)));
    }

    /// The provider behind a connection that names no instance, if there is one. Nothing has marked
    /// its secrets.
    fn untapped_provider(&self, ends: Option<Ends>) -> Option<KnownProvider> {
        let provider = process::untapped_provider(ends?)?;
        self.note_untapped(provider.terraform);
        Some(provider.known)
    }

    fn note_untapped(&self, terraform: u32) {
        if self.settings.is_for_command {
            self.instances.untapped.lock().insert(terraform);
            self.sink.withhold_values();
        }
    }

    /// Tells the user at once of traffic that is not recorded.
    fn tunnelled(&self, message: String) {
        self.sink.alert(Notice::of_gap(Gap::Traffic, message));
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}
