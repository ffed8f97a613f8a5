//! Content codings: compression, and the chunks that AWS signs.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::{Compression, bufread};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::CAPTURE_LIMIT;
use crate::model::exchange::{Flaw, Headers, Payload};

/// Each layer may cost `CAPTURE_LIMIT` bytes of work.
const LAYER_LIMIT: usize = 4;

/// RFC 9659 allows 8 MiB over HTTP; encoders at their higher levels ask for more.
const ZSTD_WINDOW_LIMIT: u64 = 32 << 20;

/// Asks for a window of up to 1 GiB, and is not valid in RFC 7932.
const BROTLI_LARGE_WINDOW: u8 = 0x11;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    AwsChunked,
    Unknown,
}

/// Removes the content codings from what was kept of a body of `size` bytes on the wire.
pub fn capture(headers: &Headers, wire: Bytes, size: u64) -> Payload {
    let mut is_cut = (wire.len() as u64) < size;
    let payload = |content, flaw| Payload {
        content,
        size,
        flaw,
        unvouched: false,
    };
    let mut content = wire.clone();
    for (layer, coding) in codings(headers).into_iter().rev().enumerate() {
        if content.is_empty() {
            break;
        }
        let mut plain = Vec::new();
        let is_sound = layer < LAYER_LIMIT && coding.remove(&content, &mut plain).is_ok();
        if !is_sound && (!is_cut || plain.is_empty()) {
            return payload(wire, Some(Flaw::Undecodable));
        }
        is_cut |= plain.len() > CAPTURE_LIMIT;
        plain.truncate(CAPTURE_LIMIT);
        plain.shrink_to_fit();
        content = plain.into();
    }
    is_cut |= content.len() > CAPTURE_LIMIT;
    content.truncate(CAPTURE_LIMIT);
    payload(content, is_cut.then_some(Flaw::Truncated))
}

/// The body as its `Content-Encoding` describes it; `None` for a coding that tfwire cannot apply.
pub fn apply_codings(headers: &Headers, content: Bytes) -> Option<Bytes> {
    let apply = |content: Bytes, coding: Coding| coding.apply(&content).map(Bytes::from);
    codings(headers).into_iter().try_fold(content, apply)
}

/// In the order in which they were applied.
fn codings(headers: &Headers) -> Vec<Coding> {
    let mut codings: Vec<Coding> = headers
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case("content-encoding"))
        .flat_map(|(_, names)| names.split(','))
        .filter_map(Coding::named)
        .collect();
    // The chunks are outermost wherever they are listed, and some clients do not list them.
    let signed_as = headers.get("x-amz-content-sha256").unwrap_or_default();
    let is_streamed = signed_as.starts_with("STREAMING-") && !signed_as.ends_with("-EVENTS");
    if is_streamed || codings.contains(&Coding::AwsChunked) {
        codings.retain(|coding| *coding != Coding::AwsChunked);
        codings.push(Coding::AwsChunked);
    }
    codings
}

impl Coding {
    /// `None` for a name that stands for no coding, as a misplaced charset does.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.trim().to_ascii_lowercase().as_str() {
            "" | "identity" | "none" | "utf-8" | "utf8" => return None,
            "gzip" | "x-gzip" => Self::Gzip,
            "deflate" => Self::Deflate,
            "br" => Self::Brotli,
            "zstd" => Self::Zstd,
            "aws-chunked" => Self::AwsChunked,
            _ => Self::Unknown,
        })
    }

    /// Stops one byte past the limit. After an error, `plain` holds what came before the damage.
    pub(super) fn remove(self, mut coded: &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Gzip => drain(bufread::MultiGzDecoder::new(coded), plain),
            Self::Deflate if has_zlib_header(coded) => {
                drain(bufread::ZlibDecoder::new(coded), plain)
            }
            Self::Deflate => drain(bufread::DeflateDecoder::new(coded), plain),
            Self::Brotli if coded.first() != Some(&BROTLI_LARGE_WINDOW) => {
                drain(brotli_decompressor::Decompressor::new(coded, 8192), plain)
            }
            Self::Zstd => {
                while !coded.is_empty() && plain.len() <= CAPTURE_LIMIT {
                    let frame =
                        StreamingDecoder::new_with_max_window_size(&mut coded, ZSTD_WINDOW_LIMIT);
                    drain(frame.map_err(io::Error::other)?, plain)?;
                }
                Ok(())
            }
            Self::AwsChunked => unchunk(coded, plain).ok_or(io::ErrorKind::InvalidData.into()),
            Self::Brotli | Self::Unknown => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    fn apply(self, plain: &[u8]) -> Option<Vec<u8>> {
        let (mut coded, level) = (Vec::new(), Compression::fast());
        match self {
            Self::Gzip => bufread::GzEncoder::new(plain, level).read_to_end(&mut coded),
            Self::Deflate => bufread::ZlibEncoder::new(plain, level).read_to_end(&mut coded),
            Self::Zstd => return Some(compress_to_vec(plain, CompressionLevel::Fastest)),
            Self::Brotli => return Some(stored_as_brotli(plain)),
            Self::AwsChunked | Self::Unknown => return None,
        }
        .ok()?;
        Some(coded)
    }
}

fn drain(decoder: impl Read, plain: &mut Vec<u8>) -> io::Result<()> {
    let room = (CAPTURE_LIMIT + 1).saturating_sub(plain.len());
    decoder.take(room as u64).read_to_end(plain).map(drop)
}

/// `deflate` means zlib (RFC 9110, 8.4.1.2), but some servers leave its wrapper out.
fn has_zlib_header(coded: &[u8]) -> bool {
    matches!(*coded, [method, flags, ..]
        if method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

fn unchunk(mut coded: &[u8], plain: &mut Vec<u8>) -> Option<()> {
    loop {
        let (start, size) = match httparse::parse_chunk_size(coded).ok()? {
            httparse::Status::Complete((_, 0)) => return Some(()),
            httparse::Status::Complete((start, size)) => (start, usize::try_from(size).ok()?),
            httparse::Status::Partial => return None,
        };
        let rest = coded.get(start..)?;
        plain.extend_from_slice(rest.get(..size).unwrap_or(rest));
        coded = rest.get(size..)?.strip_prefix(b"\r\n")?;
    }
}

/// Uncompressed meta-blocks (RFC 7932, 9.2), which spares linking an encoder.
fn stored_as_brotli(plain: &[u8]) -> Vec<u8> {
    let mut coded = Vec::new();
    for block in plain.chunks(1 << 16) {
        let header = ((block.len() as u32 - 1) << 3) | (1 << 19);
        // The stream opens with one zero bit, for the smallest window.
        let header = header << u32::from(coded.is_empty());
        coded.extend_from_slice(&header.to_le_bytes()[..3]);
        coded.extend_from_slice(block);
    }
    coded.push(0b11 << u8::from(plain.is_empty()));
    coded
}
