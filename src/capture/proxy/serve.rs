//! Serves HTTP to one client, forwarding each request.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;

use super::accept::{CHALLENGE, identify};
use super::body::{BodySource, RequestTap, ResponseTap};
use super::capture::Capture;
use super::client::{FLUSH_TIME, Hangup};
use super::dial::{Dialled, Duplex, Via, forwarding_parent};
use super::failure::{ClientSymptom, ConnectionFault, root_cause};
use super::upstream::{Destination, HEADER_COUNT_LIMIT, HEADER_SIZE_LIMIT, Unanswered, Upstream};
use super::{Shared, Target, hook};
use crate::capture::interception::process::Ends;
use crate::model::exchange::Timing;

/// How long the body of a request that cannot be sent is read for the recording's sake.
const DRAIN_TIME: Duration = Duration::from_millis(250);

pub enum Route {
    /// Each request names its own host and credentials. The ends are there until the client has been looked up.
    Plain(Mutex<Option<Ends>>),
    Tunnel {
        destination: Arc<Destination>,
        instance: Option<String>,
    },
}

struct Connection {
    shared: Arc<Shared>,
    route: Route,
    upstream: Upstream,
    hangup: Arc<Hangup>,
}

/// Where a request goes, and which provider instance sent it.
type Admitted = (Arc<Destination>, Option<String>);
type Served = Response<Either<ResponseTap, Full<Bytes>>>;

pub async fn serve(
    stream: impl Duplex + 'static,
    hangup: Arc<Hangup>,
    shared: Arc<Shared>,
    route: Route,
    dialled: Option<Result<Dialled, ConnectionFault>>,
) {
    let is_http2 = matches!(&route, Route::Tunnel { destination, .. } if destination.http2);
    let upstream = Upstream::new(dialled);
    let connection = Arc::new(Connection {
        shared,
        route,
        upstream,
        hangup,
    });
    let service = service_fn(|request| connection.clone().exchange(request));
    let served = async {
        if is_http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder
                .auto_date_header(false)
                .max_header_list_size(HEADER_SIZE_LIMIT)
                .max_concurrent_streams(1000);
            let io = TokioIo::new(connection.upstream.pings.client(stream));
            builder.serve_connection(io, service).await
        } else {
            let mut builder = http1::Builder::new();
            builder
                .auto_date_header(false)
                .preserve_header_case(true)
                .max_headers(HEADER_COUNT_LIMIT)
                .max_buf_size(HEADER_SIZE_LIMIT as usize);
            let io = TokioIo::new(connection.upstream.current.client(stream));
            builder.serve_connection(io, service).with_upgrades().await
        }
    };
    tokio::select! {
        biased;
        () = connection.hangup.requested() => {}
        result = served => if let Err(error) = result && error.is_parse() {
            connection.unparsable(&error);
        }
    }
}

impl Connection {
    async fn exchange(
        self: Arc<Self>,
        mut request: Request<Incoming>,
    ) -> Result<Served, h2::Error> {
        let (destination, instance) = match &self.route {
            Route::Tunnel {
                destination,
                instance,
            } => (destination.clone(), instance.clone()),
            Route::Plain(ends) => match self.admit(&mut request) {
                Ok((destination, None)) if self.shared.settings.is_for_command => {
                    self.shared.untapped_provider(ends.lock().take());
                    (destination, None)
                }
                Ok(admitted) => admitted,
                Err((status, message)) => return Ok(own_response(status, message)),
            },
        };
        let upgrade = request.extensions_mut().remove::<OnUpgrade>();
        let (current, origin) = (&self.upstream.current, &destination.origin_of(&request));
        let target = current.true_target();
        let capture = Capture::begin(self.shared.clone(), &request, origin, target, instance);
        current.begin(&capture);
        let request = RequestTap::wrap(request, capture.clone());
        // Whichever way this future ends without a response, the client gave up on it.
        let waiting = capture.waiting();

        let forward = |request| self.forward(request, &destination);
        let answered = match &self.shared.settings.hook {
            Some(hook) => Box::pin(hook::consult(&**hook, request, &capture, forward)).await,
            None => forward(request).await,
        };
        waiting.done();
        let (mut response, timing) = match answered {
            Ok(answer) => answer,
            Err(fault) => {
                capture.fail(fault.stage, fault.message.clone());
                if destination.http2 && !matches!(fault.symptom, ClientSymptom::ResetStream(_)) {
                    // Other streams' answers may be on their way, and must not be cut off.
                    tokio::time::sleep(FLUSH_TIME).await;
                    self.hangup.mirror(&fault);
                    return std::future::pending().await;
                }
                return Err(self.hangup.mirror(&fault));
            }
        };
        if let Some(pair) = upgrade.zip(response.extensions_mut().remove::<OnUpgrade>()) {
            tokio::spawn(join_upgraded(pair));
        }
        Ok(ResponseTap::wrap(response, timing, capture, self.hangup.clone()).map(Either::Left))
    }

    async fn forward(
        &self,
        mut request: Request<RequestTap>,
        destination: &Arc<Destination>,
    ) -> Result<(Response<BodySource>, Timing), ConnectionFault> {
        self.address(&mut request, destination);
        match self.upstream.send(&self.shared, destination, request).await {
            Ok((response, timing)) => Ok((response.map(BodySource::Network), timing)),
            Err(Unanswered(fault, unsent)) => {
                if let Some(mut body) = unsent.map(Request::into_body) {
                    let drain = async { while let Some(Ok(_)) = body.frame().await {} };
                    let _ = tokio::time::timeout(DRAIN_TIME, drain).await;
                }
                Err(fault)
            }
        }
    }

    /// Checks a plain request, and removes the headers that were meant for us.
    fn admit(
        &self,
        request: &mut Request<Incoming>,
    ) -> Result<Admitted, (StatusCode, &'static str)> {
        let uri = request.uri();
        let secure = uri.scheme_str() == Some("https");
        let authority = uri
            .authority()
            .filter(|_| secure || uri.scheme_str() == Some("http"));
        let target = authority.and_then(|a| Target::new(a, Some(if secure { 443 } else { 80 })));
        let target = target.ok_or((
            StatusCode::BAD_REQUEST,
            "this is a proxy; set HTTPS_PROXY to it",
        ))?;
        let credentials = request.headers().get(header::PROXY_AUTHORIZATION);
        let instance =
            identify(&self.shared, credentials.map(HeaderValue::as_bytes)).map_err(|_| {
                (
                    StatusCode::PROXY_AUTHENTICATION_REQUIRED,
                    "use the proxy URL with its password",
                )
            })?;

        // Rebuilt, because removing from a `HeaderMap` reorders it.
        let headers = request.headers().iter();
        let kept = headers.filter(|(name, _)| {
            !matches!(name.as_str(), "proxy-authorization" | "proxy-connection")
        });
        *request.headers_mut() = kept
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let via = if secure { Via::Tunnel } else { Via::Request };
        let tls_name = secure.then(|| target.host.clone());
        Ok((
            Arc::new(Destination::new(target, via, tls_name, false)),
            instance,
        ))
    }

    /// Turns a plain request's absolute URL into a path, unless a parent proxy gets it.
    fn address(&self, request: &mut Request<RequestTap>, destination: &Destination) {
        if !matches!(self.route, Route::Plain(_)) {
            return;
        }
        match forwarding_parent(&self.shared, &destination.target)
            .filter(|_| destination.via == Via::Request)
        {
            Some(parent) => {
                if let Some(Ok(value)) = parent.authorization().map(HeaderValue::try_from) {
                    request
                        .headers_mut()
                        .insert(header::PROXY_AUTHORIZATION, value);
                }
            }
            None => {
                let path = request.uri().path_and_query().cloned();
                *request.uri_mut() = path.map_or_else(Uri::default, Uri::from);
            }
        }
    }

    fn unparsable(&self, error: &hyper::Error) {
        let Route::Tunnel { destination, .. } = &self.route else {
            return;
        };
        let (target, cause) = (&destination.target, root_cause(error));
        self.shared.notice(format!(
            "a request to {target} was refused because it is not valid HTTP ({cause}). To let it through, pass --passthrough {}.",
            target.host
        ));
    }
}

/// After `101 Switching Protocols`, as for a WebSocket.
async fn join_upgraded((client, upstream): (OnUpgrade, OnUpgrade)) {
    if let Ok((client, upstream)) = tokio::try_join!(client, upstream) {
        let _ =
            tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream))
                .await;
    }
}

fn own_response(status: StatusCode, message: &str) -> Served {
    let mut response = Response::new(Either::Right(Full::from(format!("tfwire: {message}\n"))));
    *response.status_mut() = status;
    if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        response.headers_mut().insert(
            header::PROXY_AUTHENTICATE,
            HeaderValue::from_static(CHALLENGE),
        );
    }
    response
}
