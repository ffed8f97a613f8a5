//! Reads one direction of an HTTP/2 connection (RFC 9113) without taking part in it.

use loona_hpack::Decoder;

/// What a client says first.
pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const CONTINUATION: u8 = 9;

pub const END_STREAM: u8 = 0x1;
pub const END_HEADERS: u8 = 0x4;
pub const PADDED: u8 = 0x8;
pub const PRIORITY: u8 = 0x20;

pub const HEAD_SIZE: usize = 9;
const PRIORITY_SIZE: usize = 5;
const MAX_HEADER_BLOCK: usize = 16 << 20;

/// What a frame, or a header block's frames together, did to a stream.
pub enum Frame {
    Headers { fields: GrpcHeaders, last: bool },
    Data(Vec<u8>),
    Reset,
}

/// The header fields that say what a gRPC call is and how it ended.
#[derive(Default)]
pub struct GrpcHeaders {
    pub path: Option<String>,
    pub grpc_message: Option<String>,
}

#[derive(Default)]
pub struct FrameReader {
    preface_left: usize,
    frame: Vec<u8>,
    header_block: Vec<u8>,
    block_ends_stream: bool,
    hpack: Decoder<'static>,
    /// HPACK's table cannot be recovered after an error, so nothing more is read.
    lost: bool,
}

impl FrameReader {
    pub fn of_client() -> Self {
        Self {
            preface_left: PREFACE.len(),
            ..Self::default()
        }
    }

    pub fn is_lost(&self) -> bool {
        self.lost
    }

    /// Consumes input up to the end of the next frame, and returns that with its stream.
    pub fn read(&mut self, input: &mut &[u8]) -> Option<(u32, Frame)> {
        if self.lost {
            *input = &[];
            return None;
        }
        self.preface_left -= take(input, self.preface_left).len();
        let missing = HEAD_SIZE.saturating_sub(self.frame.len());
        self.frame.extend_from_slice(take(input, missing));
        let missing = size(&self.frame)? - self.frame.len();
        self.frame.extend_from_slice(take(input, missing));
        let mut frame = std::mem::take(&mut self.frame);
        let Some(raw) = split_off(&mut &frame[..]) else {
            self.frame = frame;
            return None;
        };
        let (stream, decoded) = (raw.stream, self.decode(raw.kind, raw.flags, raw.payload));
        frame.clear();
        (self.frame, self.lost) = (frame, decoded.is_err());
        Some((stream, decoded.ok()??))
    }

    fn decode(&mut self, kind: u8, flags: u8, payload: &[u8]) -> Result<Option<Frame>, Malformed> {
        let fragment = match kind {
            DATA => return Ok(Some(Frame::Data(unpadded(flags, payload)?.to_vec()))),
            RST_STREAM => return Ok(Some(Frame::Reset)),
            HEADERS => {
                self.block_ends_stream = flags & END_STREAM != 0;
                let skipped = usize::from(flags & PRIORITY != 0) * PRIORITY_SIZE;
                unpadded(flags, payload)?.get(skipped..).ok_or(Malformed)?
            }
            CONTINUATION if self.header_block.len() < MAX_HEADER_BLOCK => payload,
            CONTINUATION => return Err(Malformed),
            _ => return Ok(None),
        };
        self.header_block.extend_from_slice(fragment);
        if flags & END_HEADERS == 0 {
            return Ok(None);
        }
        Ok(Some(Frame::Headers {
            fields: self.decode_header_block()?,
            last: self.block_ends_stream,
        }))
    }

    fn decode_header_block(&mut self) -> Result<GrpcHeaders, Malformed> {
        let block = std::mem::take(&mut self.header_block);
        let mut fields = GrpcHeaders::default();
        let decoded = self.hpack.decode_with_cb(&block, |name, value| {
            let field = match &*name {
                b":path" => &mut fields.path,
                b"grpc-message" => &mut fields.grpc_message,
                _ => return,
            };
            field.get_or_insert_with(|| {
                let text = percent_encoding::percent_decode(&value);
                text.decode_utf8_lossy().into_owned()
            });
        });
        decoded.map(|()| fields).map_err(|_| Malformed)
    }
}

pub struct RawFrame<'a> {
    pub kind: u8,
    pub flags: u8,
    pub stream: u32,
    pub payload: &'a [u8],
    pub whole: &'a [u8],
}

/// Of the frame that starts here, with its head.
pub fn size(bytes: &[u8]) -> Option<usize> {
    let [l0, l1, l2, ..] = *bytes.first_chunk::<HEAD_SIZE>()?;
    Some(HEAD_SIZE + u32::from_be_bytes([0, l0, l1, l2]) as usize)
}

/// Takes the first frame, if all of it is there.
pub fn split_off<'a>(bytes: &mut &'a [u8]) -> Option<RawFrame<'a>> {
    let whole = bytes.split_off(..size(bytes)?)?;
    let (&[_, _, _, kind, flags, stream @ ..], payload) = whole.split_first_chunk::<HEAD_SIZE>()?;
    Some(RawFrame {
        kind,
        flags,
        stream: u32::from_be_bytes(stream) & (u32::MAX >> 1),
        payload,
        whole,
    })
}

struct Malformed;

fn take<'a>(input: &mut &'a [u8], at_most: usize) -> &'a [u8] {
    let (taken, rest) = input.split_at(at_most.min(input.len()));
    *input = rest;
    taken
}

fn unpadded(flags: u8, payload: &[u8]) -> Result<&[u8], Malformed> {
    if flags & PADDED == 0 {
        return Ok(payload);
    }
    let (padding, rest) = payload.split_first().ok_or(Malformed)?;
    let size = rest.len().checked_sub(usize::from(*padding));
    Ok(&rest[..size.ok_or(Malformed)?])
}

/// One frame as it goes on the wire.
pub fn encode(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let [_, size @ ..] = (payload.len() as u32).to_be_bytes();
    [&size[..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}
