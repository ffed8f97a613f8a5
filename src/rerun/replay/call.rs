//! A request reduced to its meaning.

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::clock;
use crate::model::exchange::{Flaw, Headers, Payload, Request, Timestamp};
use crate::wire::body::{self, Format};
use crate::wire::hash::hash;
use crate::wire::operation::{self, Effect};
use crate::wire::tree_diff;
use crate::wire::walk;

/// The one key of the object that stands for a string with JSON in it.
const EMBEDDED: &str = "(json)";

/// Parameters that hold a signature, and those that only serve one. Names are `squeezed`.
const SIGNATURES: &str = "signature sig xamzsignature xgoogsignature oauthsignature";
const SIGNING: &str = "accesskeyid awsaccesskeyid expires googleaccessid oauthnonce oauthtimestamp \
    se securitytoken signaturemethod signaturenonce signatureversion ske skt st timestamp \
    xamzalgorithm xamzcredential xamzdate xamzexpires xamzsecuritytoken xamzsignedheaders \
    xgoogalgorithm xgoogcredential xgoogdate xgoogexpires xgoogsignedheaders";

/// Headers that carry a resource's attributes or say whose resource is meant, by a part of their
/// name. Any other header may be new in each request, so it cannot count.
const ATTRIBUTE_HEADERS: &str = "-meta- -namespace -tenant x-amz-acl x-amz-bucket-object-lock \
    x-amz-copy-source x-amz-grant- x-amz-object- x-amz-server-side-encryption x-amz-storage-class \
    x-amz-tagging x-amz-website- x-ms-access-tier x-ms-blob-type x-vault-wrap-ttl";

/// Headers that an object store keeps with an upload.
const UPLOAD_HEADERS: &str = "cache-control content-disposition content-language content-type";

#[derive(Clone, Debug)]
pub struct Call {
    /// `method`, `host`, `path`, `operation`, `query`, `headers` and `body`.
    pub parts: Value,
    pub effect: Effect,
    pub format: Format,
    pub time: Timestamp,
    pub content: Bytes,
    /// What the recording lost of the body.
    pub flaw: Option<Flaw>,
}

impl Call {
    pub fn new(request: &Request) -> Self {
        let decoded = body::decode(&request.headers, &request.body);
        let operation = operation::identify(request, decoded.value.as_ref());
        let mut query = body::form::tree(request.url.query().unwrap_or_default());
        let mut body = body_value(decoded.value, &request.body);
        unsign(&mut query);
        if decoded.format == Format::Form {
            unsign(&mut body);
        }
        let authority = request.url.authority().to_ascii_lowercase();
        let mut parts = json!({
            "method": request.method,
            "host": authority.trim_end_matches(":443").trim_end_matches(":80"),
            "path": percent_decode_str(request.url.path()).decode_utf8_lossy(),
            "operation": operation.name,
            "headers": attribute_headers(request),
        });
        parts["query"] = query;
        parts["body"] = body;
        Self {
            parts,
            effect: operation.effect,
            format: decoded.format,
            time: request.time,
            content: request.body.content.clone(),
            flaw: request.body.flaw.filter(|flaw| *flaw != Flaw::Undecodable),
        }
    }

    /// The method, host, path or operation; empty if there is none.
    pub fn part(&self, name: &str) -> &str {
        self.parts[name].as_str().unwrap_or_default()
    }

    pub fn is_read(&self) -> bool {
        self.effect == Effect::Read
    }

    /// Whether the recording holds no more than the start of the body.
    pub fn is_partial(&self) -> bool {
        self.flaw.is_some_and(|flaw| flaw != Flaw::Altered)
    }

    /// The parts as they are compared: without idempotency tokens, and with JSON in strings parsed.
    pub fn meaning(&self) -> Value {
        let mut parts = self.parts.clone();
        walk::edit_leaves(&mut parts, &mut |name, leaf| {
            if self.is_token(name) {
                *leaf = json!("(token)");
            }
        });
        parse_embedded(&mut parts);
        parts
    }

    /// The same for calls with one meaning, whenever they were made.
    pub fn fingerprint(&self) -> u64 {
        let mut meaning = self.meaning();
        walk::edit_leaves(&mut meaning, &mut |name, leaf| {
            if clock::is_now(name, leaf, self.time) {
                *leaf = json!("(now)");
            }
        });
        tree_diff::fingerprint(&meaning)
    }

    /// The idempotency tokens, which an API may return as an id.
    pub fn tokens(&self) -> Vec<String> {
        let mut tokens = Vec::new();
        walk::each_leaf(&self.parts, &mut |name, leaf| {
            // A short one could be any other value of a response.
            let text = leaf.as_str().filter(|text| text.len() >= 6);
            tokens.extend(text.filter(|_| self.is_token(name)).map(str::to_owned));
        });
        tokens
    }

    /// In a read, such a field names what is asked for.
    pub fn is_token(&self, name: &str) -> bool {
        let name = squeezed(name);
        let of_a_write = name.starts_with("idempoten")
            || listed(
                "callerreference clientrequestid clientrequesttoken clienttoken",
                &name,
            );
        name == "nonce" || of_a_write && !self.is_read()
    }
}

/// The part of a call or a response that a pointer leads into, and the pointer within that part.
pub fn locate(pointer: &str) -> (&str, &str) {
    let rest = pointer.strip_prefix('/').unwrap_or(pointer);
    rest.split_at(rest.find('/').unwrap_or(rest.len()))
}

/// The name of the nearest field along a pointer.
pub fn field_name(pointer: &str) -> String {
    let name = body::pointer::segments(pointer).rfind(|key| key.parse::<usize>().is_err());
    name.unwrap_or_default().into_owned()
}

/// A body's tree, or else its text, or else a digest.
pub fn body_value(decoded: Option<Value>, body: &Payload) -> Value {
    decoded.unwrap_or_else(|| match str::from_utf8(&body.content) {
        Ok("") => Value::Null,
        Ok(text) => text.into(),
        Err(_) => {
            let (length, digest) = (body.content.len(), hash(&body.content));
            format!("({length} bytes, digest {digest:016x})").into()
        }
    })
}

/// Opens strings that hold JSON, such as policies, whose keys and sets have no order either.
pub fn parse_embedded(value: &mut Value) {
    walk::edit_leaves(value, &mut |_, leaf| {
        if let Some(inner) = leaf.as_str().and_then(embedded) {
            *leaf = Value::from_iter([(EMBEDDED, inner)]);
        }
    });
}

pub fn embedded(text: &str) -> Option<Value> {
    let container = text.trim_start().starts_with(['{', '[']);
    container.then(|| serde_json::from_str(text).ok())?
}

/// A name in lower case, without separators.
pub fn squeezed(name: &str) -> String {
    crate::wire::value::name::letters(name)
}

pub fn listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn unsign(parameters: &mut Value) {
    let Value::Object(parameters) = parameters else {
        return;
    };
    let is_signature = |name: &str| listed(SIGNATURES, &squeezed(name));
    if parameters.keys().any(|name| is_signature(name)) {
        parameters.retain(|name, _| !is_signature(name) && !listed(SIGNING, &squeezed(name)));
    }
}

fn attribute_headers(request: &Request) -> Map<String, Value> {
    let Headers(fields) = &request.headers;
    let is_upload = request
        .url
        .query_pairs()
        .any(|(_, name)| name == "PutObject");
    let mut kept = Map::new();
    for (name, value) in fields {
        let name = name.to_ascii_lowercase();
        if name == "x-amz-tagging" {
            kept.insert(name, body::form::tree(value));
        } else if ATTRIBUTE_HEADERS.split(' ').any(|part| name.contains(part))
            || name == "range"
            || is_upload && listed(UPLOAD_HEADERS, &name)
        {
            kept.insert(name, value.as_str().into());
        }
    }
    kept
}
