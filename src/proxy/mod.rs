//! The intercepting proxy. It forwards bytes unchanged and emits events; it never waits for a check.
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
mod hosts;
mod own_traffic;
mod parent;
mod relay;
mod responder;
mod serve;
mod target;
mod tunnel;
mod upstream;

use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::event::{Event, EventSink, Notice};
use crate::exchange::{ExchangeId, Timestamp};
use crate::tls::{Authority, Identity, Trust};
pub use parent::Parents;
pub use responder::{Answer, Reply, Responder};
pub use target::{HostPattern, Target};

/// The proxy user name that stands for no provider instance in particular.
pub const USER: &str = "tfwire";

/// Where the proxy is. The user name may be anything, and is recorded as a request's `instance`
/// unless it is `USER`.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Access {
    pub address: std::net::SocketAddr,
    pub password: String,
}

pub struct Settings {
    pub authority: Authority,
    /// Clients must present it, under any user name.
    pub password: Option<String>,
    pub network: Network,
    /// Answers every request in the network's place.
    pub responder: Option<Arc<dyn Responder>>,
}

/// How APIs are reached. In each list the first matching entry counts.
pub struct Network {
    pub trust: Arc<Trust>,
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
    activity: Activity,
}

/// When each provider instance last used the proxy, tunnels included.
#[derive(Clone, Default)]
pub struct Activity(Arc<Mutex<HashMap<String, Timestamp>>>);

impl Activity {
    pub fn last_used(&self, instance: &str) -> Option<Timestamp> {
        self.0.lock().get(instance).copied()
    }

    fn note(&self, instance: Option<&str>) {
        if let Some(instance) = instance {
            self.0.lock().insert(instance.to_owned(), now());
        }
    }
}

impl Proxy {
    pub fn start(
        listener: TcpListener,
        settings: Settings,
        sink: Arc<dyn EventSink>,
    ) -> std::io::Result<Self> {
        let activity = Activity::default();
        let shared = Arc::new(Shared {
            activity: activity.clone(),
            address: listener.local_addr()?,
            settings,
            sink,
            hosts: hosts::Hosts::default(),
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
            runtime.spawn(accept::listen(listener, shared));
            let _ = runtime.block_on(stopped);
            // Does not wait for a name lookup that is stuck.
            runtime.shutdown_timeout(Duration::from_millis(100));
        })?;
        Ok(Self {
            stop: Some(stop),
            thread: Some(thread),
            activity,
        })
    }

    pub fn activity(&self) -> Activity {
        self.activity.clone()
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
    settings: Settings,
    sink: Arc<dyn EventSink>,
    hosts: hosts::Hosts,
    activity: Activity,
    last_id: AtomicU64,
}

impl Shared {
    fn next_id(&self) -> ExchangeId {
        ExchangeId(self.last_id.fetch_add(1, Ordering::Relaxed) + 1)
    }

    fn notice(&self, message: String) {
        self.sink.emit(Event::Notice(Notice {
            time: now(),
            message,
        }));
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}
