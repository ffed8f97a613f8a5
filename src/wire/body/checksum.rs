//! Headers that vouch for a body.

use aws_lc_rs::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};
use base64::prelude::{BASE64_STANDARD, Engine};
use crc::{CRC_32_ISCSI, CRC_32_ISO_HDLC, CRC_64_NVME, Crc};
use md5::{Digest, Md5};

static CRC32: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
static CRC32C: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);
static CRC64: Crc<u64> = Crc::<u64>::new(&CRC_64_NVME);

/// A header's value for this body, if it is a checksum. `name` is in lower case. An object store's
/// checksums describe the object, which is the body only of an upload or a download.
pub fn renewed(name: &str, value: &str, body: &[u8], is_the_object: bool) -> Option<String> {
    match name {
        "x-amz-crc32" => Some(CRC32.checksum(body).to_string()),
        "content-digest" | "digest" => Some(renewed_list(value, body)),
        _ if !is_the_object => None,
        "content-md5" => encoded("md5", body),
        "x-goog-hash" | "repr-digest" => Some(renewed_list(value, body)),
        // That of an upload in parts ends in `-N`, and clients do not verify it.
        _ if value.contains('-') => None,
        _ => encoded(name.strip_prefix("x-amz-checksum-")?, body),
    }
}

/// `sha-256=:...:` as in RFC 9530, or without the colons.
fn renewed_list(value: &str, body: &[u8]) -> String {
    let renewed = value.split(',').map(str::trim).map(|item| {
        let renewed = item.split_once('=').and_then(|(algorithm, old)| {
            let new = encoded(&algorithm.to_ascii_lowercase().replace('-', ""), body)?;
            let colon = if old.starts_with(':') { ":" } else { "" };
            Some(format!("{algorithm}={colon}{new}{colon}"))
        });
        renewed.unwrap_or_else(|| item.to_owned())
    });
    renewed.collect::<Vec<_>>().join(",")
}

fn encoded(algorithm: &str, body: &[u8]) -> Option<String> {
    let sha = |algorithm| digest::digest(algorithm, body).as_ref().to_vec();
    Some(BASE64_STANDARD.encode(match algorithm {
        "crc32" => CRC32.checksum(body).to_be_bytes().to_vec(),
        "crc32c" => CRC32C.checksum(body).to_be_bytes().to_vec(),
        "crc64nvme" => CRC64.checksum(body).to_be_bytes().to_vec(),
        "md5" => Md5::digest(body).to_vec(),
        "sha" | "sha1" => sha(&SHA1_FOR_LEGACY_USE_ONLY),
        "sha256" => sha(&SHA256),
        "sha512" => sha(&SHA512),
        _ => return None,
    }))
}
