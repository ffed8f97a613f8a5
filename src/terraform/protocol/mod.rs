//! Decodes the plugin protocol from the bytes of one connection: HTTP/2, gRPC, protobuf and
//! MessagePack in turn. It only listens, does no I/O, and passes over what it cannot read.

mod block;
pub mod client;
mod frames;
#[cfg(fuzzing)]
pub mod fuzz;
mod message;
mod methods;
mod opening;
mod schema;
#[cfg(test)]
mod tests;
pub mod types;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use crate::model::exchange::Side;
use crate::model::resource::{Diagnostic, Phase, ResourceChange};
pub use block::{Arrival, HeldBlock};
use frames::{Frame, FrameReader};
use message::ProtoMessage;
use methods::{Method, PluginCall};
pub use opening::Opening;
pub use schema::ProviderSchemas;

/// A gRPC message starts with a compression flag and its size.
const MESSAGE_PREFIX: usize = 5;
/// What providers themselves accept.
const MAX_MESSAGE: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Five = 5,
    Six = 6,
}

/// One connection between Terraform and a provider.
pub struct Conversation {
    requests: FrameReader,
    responses: FrameReader,
    streams: HashMap<u32, Stream>,
    has_spoken: bool,
    /// The stream that has just been opened to bring the provider's block.
    configuring: Option<u32>,
    opening: Option<Opening>,
    /// Shared by a provider's connections, since Terraform asks only on the first.
    schemas: Arc<OnceLock<ProviderSchemas>>,
}

pub enum CallProgress<'a> {
    /// What the caller adds to it comes back at its end.
    Started(&'a mut ResourceChange),
    Ended(Box<ResourceChange>),
}

struct Stream {
    version: Version,
    state: State,
    message: Vec<u8>,
}

enum State {
    Asking(Method),
    Waiting(Box<PluginCall>),
    /// Some other call, which only counts as being in flight.
    Unread,
}

impl Conversation {
    pub fn new(schemas: Arc<OnceLock<ProviderSchemas>>) -> Self {
        Self {
            requests: FrameReader::of_client(),
            responses: FrameReader::default(),
            streams: HashMap::new(),
            has_spoken: false,
            configuring: None,
            opening: Some(Opening::default()),
            schemas,
        }
    }

    /// Consumes some of what one side sent, never more than a frame, so that the caller can act
    /// on a call's start or end before the other side learns of it.
    pub fn read(&mut self, side: Side, input: &mut &[u8]) -> Option<CallProgress<'_>> {
        let (id, frame) = match side {
            Side::Request => {
                let (before, frame) = (*input, self.requests.read(input));
                let taken = &before[..before.len() - input.len()];
                self.opening.take_if(|opening| !opening.add(taken));
                frame
            }
            Side::Response => self.responses.read(input),
        }?;
        match (side, frame) {
            (Side::Request, Frame::Headers { fields, .. }) => self.open(id, &fields.path?),
            (_, Frame::Data(data)) => return self.receive(id, side, &data),
            (Side::Response, Frame::Headers { last: false, .. }) => {}
            (Side::Response, Frame::Headers { fields, last: true }) => {
                if let Some(opening) = &mut self.opening {
                    opening.answered.insert(id);
                }
                return self.close(id, fields.grpc_message);
            }
            (_, Frame::Reset) => return self.close(id, Some(Diagnostic::CANCELED.into())),
        }
        None
    }

    /// The stream, if the last frame that was read began the call with the provider's block. With
    /// all that came before, if that can be repeated to another process.
    pub fn take_configuring(&mut self) -> Option<(u32, Option<Opening>)> {
        let stream = self.configuring.take()?;
        Some((
            stream,
            self.opening.take().filter(|_| self.streams.len() == 1),
        ))
    }

    /// Whether a call has been seen, and none is in flight.
    pub fn is_idle(&self) -> bool {
        self.has_spoken && self.streams.is_empty() && !self.is_lost()
    }

    /// Whether the bytes have stopped making sense.
    pub fn is_lost(&self) -> bool {
        self.requests.is_lost() || self.responses.is_lost()
    }

    /// The calls that were in flight when the connection closed, the oldest first.
    pub fn hang_up(self) -> impl Iterator<Item = ResourceChange> {
        let streams = BTreeMap::from_iter(self.streams).into_values();
        streams.filter_map(move |stream| match stream.state {
            State::Waiting(call) => Some(call.end(self.schemas.get())),
            _ => None,
        })
    }

    fn interrupt(&mut self) {
        for stream in self.streams.values_mut() {
            if let State::Waiting(call) = &mut stream.state {
                call.change.diagnostics = vec![Diagnostic {
                    summary: Diagnostic::INTERRUPTED.into(),
                    ..Diagnostic::default()
                }];
            }
        }
    }

    fn open(&mut self, id: u32, path: &str) {
        let (version, name) = match path.rsplit_once('/') {
            Some(("/tfplugin5.Provider", name)) => (Version::Five, name),
            Some(("/tfplugin6.Provider", name)) => (Version::Six, name),
            _ => return,
        };
        if matches!(name, "Stop" | "StopProvider") {
            self.interrupt();
        }
        self.configuring = matches!(name, "Configure" | "ConfigureProvider").then_some(id);
        let state = match Method::named(name) {
            Some(method) if method.phase != Phase::Schema || self.schemas.get().is_none() => {
                State::Asking(method)
            }
            _ => State::Unread,
        };
        self.has_spoken = true;
        let message = Vec::new();
        self.streams.insert(
            id,
            Stream {
                version,
                state,
                message,
            },
        );
    }

    fn receive(&mut self, id: u32, side: Side, data: &[u8]) -> Option<CallProgress<'_>> {
        let stream = self.streams.get_mut(&id)?;
        let is_asking = matches!(stream.state, State::Asking(_));
        if is_asking != (side == Side::Request)
            || matches!(stream.state, State::Unread)
            || stream.message.len() > MAX_MESSAGE
        {
            return None;
        }
        stream.message.extend_from_slice(data);
        let State::Asking(method) = stream.state else {
            return None;
        };
        let call = PluginCall::new(method, whole(&stream.message)?, self.schemas.get());
        stream.message = Vec::new();
        stream.state = State::Waiting(Box::new(call));
        match &mut stream.state {
            State::Waiting(call) => Some(CallProgress::Started(&mut call.change)),
            _ => None,
        }
    }

    fn close(&mut self, id: u32, failure: Option<String>) -> Option<CallProgress<'static>> {
        let Stream {
            version,
            state: State::Waiting(mut call),
            message,
        } = self.streams.remove(&id)?
        else {
            return None;
        };
        if let Some(response) = whole(&message).filter(|_| call.change.phase == Phase::Schema) {
            self.schemas
                .get_or_init(|| ProviderSchemas::new(response, version));
        }
        for response in messages(&message) {
            call.answer(response, self.schemas.get());
        }
        if let Some(failure) = failure.filter(|text| !text.is_empty() && whole(&message).is_none())
        {
            (call.change.diagnostics).insert(0, Diagnostic::error(Diagnostic::UNANSWERED, failure));
        }
        Some(CallProgress::Ended(call.end(self.schemas.get()).into()))
    }
}

/// The first gRPC message, once it is complete, unless it is compressed.
fn whole(bytes: &[u8]) -> Option<ProtoMessage<'_>> {
    let (&[0, size @ ..], rest) = bytes.split_first_chunk::<MESSAGE_PREFIX>()? else {
        return None;
    };
    rest.get(..u32::from_be_bytes(size) as usize)
        .map(ProtoMessage)
}

fn messages(mut bytes: &[u8]) -> impl Iterator<Item = ProtoMessage<'_>> {
    std::iter::from_fn(move || {
        let message = whole(bytes)?;
        bytes = &bytes[MESSAGE_PREFIX + message.0.len()..];
        Some(message)
    })
}

pub fn empty_settings() -> Vec<u8> {
    frames::encode(frames::SETTINGS, 0, 0, &[])
}

/// Everything to send on a new connection to ask a plugin to exit, as Terraform does.
pub fn shutdown_request() -> Vec<u8> {
    let fields: [(&[u8], &[u8]); 6] = [
        (b":method", b"POST"),
        (b":scheme", b"http"),
        (b":path", b"/plugin.GRPCController/Shutdown"),
        (b":authority", b"localhost"),
        (b"content-type", b"application/grpc"),
        (b"te", b"trailers"),
    ];
    let block = loona_hpack::Encoder::new().encode(fields);
    [
        frames::PREFACE,
        &empty_settings(),
        &frames::encode(frames::HEADERS, frames::END_HEADERS, 1, &block),
        &frames::encode(frames::DATA, frames::END_STREAM, 1, &[0; MESSAGE_PREFIX]),
    ]
    .concat()
}
