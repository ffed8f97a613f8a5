//! Plays a scenario: a client that makes its calls through the proxy, and an API that answers them.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

use crate::capture::proxy::{self, Access, Hook, HookAction, HookDecision, Reply};
use crate::cli::demo::scenario::{Scenario, ScenarioCall};
use crate::model::event::EventSink;
use crate::model::exchange::Request;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Gives the scenario's answers in order.
pub struct Script {
    calls: Mutex<std::vec::IntoIter<ScenarioCall>>,
    delay: Duration,
}

impl Script {
    pub fn new(scenario: &Scenario, delay: Duration) -> Self {
        Self {
            calls: Mutex::new(scenario.calls.clone().into_iter()),
            delay,
        }
    }
}

impl Hook for Script {
    fn is_offline(&self) -> bool {
        true
    }

    fn decide(&self, _: &mut Request) -> HookDecision {
        let reply = self.calls.lock().next().map(|call| Reply {
            status: call.status.unwrap_or(200),
            headers: label(&call.response).into_iter().collect(),
            body: text(&call.response).into(),
            ..Reply::default()
        });
        HookDecision::after(
            self.delay,
            reply.map_or(HookAction::Close, HookAction::Answer),
        )
    }
}

pub fn perform(
    scenario: &Scenario,
    proxy: &Access,
    roots: Vec<CertificateDer<'static>>,
    sink: &dyn EventSink,
) -> anyhow::Result<()> {
    let mut trusted = RootCertStore::empty();
    trusted.add_parsable_certificates(roots);
    let config = Arc::new(
        ClientConfig::builder_with_provider(crate::capture::tls::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(trusted)
            .with_no_client_auth(),
    );
    for call in &scenario.calls {
        send(call, proxy, config.clone())
            .with_context(|| format!("cannot play `{}`", call.request))?;
    }
    scenario.events().for_each(|event| sink.emit(event));
    Ok(())
}

fn send(call: &ScenarioCall, proxy: &Access, config: Arc<ClientConfig>) -> anyhow::Result<()> {
    let (method, url) = call.target().context("it has no URL")?;
    let mut tunnel = TcpStream::connect(proxy.address)?;
    tunnel.set_read_timeout(Some(TIMEOUT))?;
    let credentials = BASE64_STANDARD.encode(format!("{}:{}", proxy::USER, proxy.password));
    let port = if url.authority() == url.host() {
        ":443"
    } else {
        ""
    };
    let connect = format!(
        "CONNECT {}{port} HTTP/1.1\r\nProxy-Authorization: Basic {credentials}\r\n\r\n",
        url.authority()
    );
    tunnel.write_all(connect.as_bytes())?;
    let head: Vec<_> = BufReader::new(&tunnel)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    ensure!(
        head.first().is_some_and(|status| status.contains(" 200")),
        "the proxy refused the tunnel"
    );

    let connection = ClientConnection::new(config, ServerName::try_from(url.host().to_owned())?)?;
    let mut stream = StreamOwned::new(connection, tunnel);
    let (body, query) = (
        text(&call.body),
        url.query()
            .map(|query| format!("?{query}"))
            .unwrap_or_default(),
    );
    let mut request = format!(
        "{method} {}{query} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n",
        url.path(),
        url.authority()
    );
    let headers = call
        .headers
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .chain(label(&call.body));
    request.extend(headers.map(|(name, value)| format!("{name}: {value}\r\n")));
    request.extend((!body.is_empty()).then(|| format!("Content-Length: {}\r\n", body.len())));
    stream.write_all(format!("{request}\r\n{body}").as_bytes())?;
    match io::copy(&mut stream, &mut io::sink()) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
        _ => Ok(()),
    }
}

fn label(body: &Value) -> Option<(&'static str, &'static str)> {
    (body.is_object() || body.is_array()).then_some(("Content-Type", "application/json"))
}

fn text(body: &Value) -> String {
    match body {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        tree => tree.to_string(),
    }
}
