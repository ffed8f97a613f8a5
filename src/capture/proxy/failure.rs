//! Why an upstream failed, and how to show the client the same kind of failure.

use std::error::Error;
use std::io;

use crate::model::exchange::Stage;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConnectionFault {
    pub stage: Stage,
    pub message: String,
    pub symptom: ClientSymptom,
}

/// What the client gets. Never an invented response: SDKs retry those by other rules.
#[derive(Clone, Debug, PartialEq)]
pub enum ClientSymptom {
    Reset,
    Close,
    /// Only this HTTP/2 stream fails.
    ResetStream(h2::Reason),
    /// The `CONNECT` is refused with this status and reason phrase, which Go gives as its error.
    Refusal(String),
}

impl ConnectionFault {
    /// A failure before any request was sent.
    pub fn new(stage: Stage, message: String) -> Self {
        Self {
            stage,
            message,
            symptom: ClientSymptom::Reset,
        }
    }

    /// A failure in the middle of an exchange; `when` completes the sentence.
    pub fn in_transfer(error: &(dyn Error + 'static), when: &str) -> Self {
        let http2 = causes(error).find_map(|cause| cause.downcast_ref::<h2::Error>());
        let io = causes(error).find_map(|cause| cause.downcast_ref::<io::Error>());
        let kind = io
            .or(http2.and_then(h2::Error::get_io))
            .map(io::Error::kind);
        let incomplete = error
            .downcast_ref()
            .is_some_and(hyper::Error::is_incomplete_message);
        let (symptom, what) = match (http2.and_then(|e| Some((e.reason()?, e))), kind) {
            // The server's GOAWAY says that it did not process this stream.
            (Some((h2::Reason::NO_ERROR, error)), _) if error.is_go_away() => (
                ClientSymptom::ResetStream(h2::Reason::REFUSED_STREAM),
                "the API shut the connection down".to_owned(),
            ),
            (Some((reason, error)), _) if error.is_reset() => (
                ClientSymptom::ResetStream(reason),
                format!("the API reset the stream ({reason:?})"),
            ),
            (_, Some(io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe)) => (
                ClientSymptom::Reset,
                "the API reset the connection".to_owned(),
            ),
            _ if incomplete || kind == Some(io::ErrorKind::UnexpectedEof) => (
                ClientSymptom::Close,
                "the API closed the connection".to_owned(),
            ),
            _ => (
                ClientSymptom::Close,
                format!("the connection broke ({})", root_cause(error)),
            ),
        };
        Self {
            stage: Stage::Transfer,
            message: format!("{what} {when}"),
            symptom,
        }
    }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// The TLS error inside an I/O error, if it is one.
pub fn tls_error(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
