//! Accepts clients, checks their credentials, and tells `CONNECT` from plain HTTP.

use std::sync::{Arc, Weak};
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Buf;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::client::Client;
use super::dial::Via;
use super::serve::{self, Route};
use super::tunnel::Tunnel;
use super::{Shared, Target, USER};

pub const CHALLENGE: &str = r#"Basic realm="tfwire""#;
/// The header of a `CONNECT` that the tap has made for a provider.
pub const STEERED: &str = "tfwire-steered";
/// A connection that sends no request for this long is closed.
const PATIENCE: Duration = Duration::from_secs(300);

pub async fn listen(
    listener: TcpListener,
    shared: Arc<Shared>,
    places: Arc<Semaphore>,
    clients: Weak<()>,
) {
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let client = Client::new(stream, (place, clients.upgrade()));
                tokio::spawn(greet(client, shared.clone()));
            }
            // Out of file descriptors, most likely; other connections will end.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn greet(mut client: Client, shared: Arc<Shared>) {
    let Ok(Some(opening)) = tokio::time::timeout(PATIENCE, read_opening(&mut client)).await else {
        return;
    };
    let Opening::Connect {
        target,
        authorization,
        via,
    } = opening
    else {
        let (hangup, route) = (
            client.hangup.clone(),
            Route::Plain(Mutex::new(client.ends())),
        );
        return serve::serve(client, hangup, shared, route, None).await;
    };
    match (identify(&shared, authorization.as_deref()), target) {
        (Err(Unauthorized), _) => {
            let status =
                format!("407 Proxy Authentication Required\r\nProxy-Authenticate: {CHALLENGE}");
            refuse(&mut client, &status).await;
        }
        (Ok(_), None) => refuse(&mut client, "400 CONNECT needs a host and a port").await,
        (Ok(instance), Some(target)) => Tunnel::open(client, shared, target, instance, via).await,
    }
}

enum Opening {
    Plain,
    Connect {
        target: Option<Target>,
        authorization: Option<Vec<u8>>,
        via: Via,
    },
}

/// `CONNECT` is read here rather than by hyper, which would keep the socket from being reset.
async fn read_opening(client: &mut Client) -> Option<Opening> {
    const METHOD: &[u8] = b"CONNECT ";
    while client.read_ahead().await {
        if !client.ahead.starts_with(METHOD) && !METHOD.starts_with(&client.ahead) {
            return Some(Opening::Plain);
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(length) = request.parse(&client.ahead).ok()? {
            let header =
                |name| (request.headers.iter()).find(|own| own.name.eq_ignore_ascii_case(name));
            let opening = Opening::Connect {
                target: request.path.and_then(|path| path.parse().ok()),
                authorization: header("proxy-authorization").map(|header| header.value.to_vec()),
                via: header(STEERED).map_or(Via::Tunnel, |_| Via::Steering),
            };
            client.ahead.advance(length);
            return Some(opening);
        }
    }
    None
}

/// Answers a `CONNECT` with a failure. Go shows its user the reason phrase alone.
pub async fn refuse(client: &mut Client, status: &str) {
    let reply = format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    let _ = client.write_all(reply.as_bytes()).await;
}

pub struct Unauthorized;

/// Checks `Proxy-Authorization`, and returns the provider instance that it names.
pub fn identify(shared: &Shared, header: Option<&[u8]>) -> Result<Option<String>, Unauthorized> {
    let Some(expected) = &shared.settings.password else {
        return Ok(None);
    };
    let (user, password) = header.and_then(basic_credentials).ok_or(Unauthorized)?;
    verify_slices_are_equal(password.as_bytes(), expected.as_bytes()).map_err(|_| Unauthorized)?;
    Ok((user != USER).then_some(user))
}

fn basic_credentials(header: &[u8]) -> Option<(String, String)> {
    let (scheme, encoded) = std::str::from_utf8(header).ok()?.split_once(' ')?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = decoded.split_once(':')?;
    scheme
        .eq_ignore_ascii_case("basic")
        .then(|| (user.to_owned(), password.to_owned()))
}
