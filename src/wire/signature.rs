//! Whether an edit would break a request's signature.

use crate::model::exchange::Request;
use crate::wire::body::{self, Format};

/// Signed headers that an edit changes.
const BODY_HEADERS: [&str; 4] = ["content-length", "content-md5", "digest", "checksum"];

/// A signature is taken to cover the body, unless it says that it does not.
pub fn covers_body(request: &Request) -> bool {
    let headers = &request.headers;
    let authorization = headers.get("authorization").unwrap_or_default();
    let authorization = authorization.to_ascii_lowercase();
    let (scheme, parameters) = authorization.split_once(' ').unwrap_or_default();
    let in_query = |ending: &str| {
        let mut pairs = request.url.query_pairs();
        let found = pairs.find(|(name, _)| name.to_ascii_lowercase().ends_with(ending));
        found.map(|(_, value)| value.to_ascii_lowercase())
    };
    let names_body = |signed: &str| BODY_HEADERS.iter().any(|name| signed.contains(name));

    // A presigned URL of S3 or Google Cloud Storage.
    if let Some(signed) = in_query("signedheaders") {
        return names_body(&signed) || signed.contains("content-sha256");
    }
    if headers.iter().any(|(_, value)| value == "UNSIGNED-PAYLOAD") {
        return names_body(parameters);
    }
    // RFC 9421 lists what it covers.
    if let Some(signed) = headers.get("signature-input") {
        return names_body(signed);
    }
    let is_form = body::sniff(headers, &request.body.content) == Format::Form;
    // OAuth 1 signs a form's fields, and another body only through a hash.
    if scheme == "oauth" && parameters.contains("oauth_signature=") {
        return is_form || parameters.contains("oauth_body_hash=");
    }
    let is_signature = |name: &str| name.to_ascii_lowercase().ends_with("signature");
    let mut fields = form_urlencoded::parse(&request.body.content);
    ["hmac", "signature", "sharedkey"]
        .iter()
        .any(|word| scheme.contains(word))
        || parameters.contains("signature=")
        || headers.iter().any(|(name, _)| is_signature(name))
        || in_query("signature").is_some()
        || (is_form && fields.any(|(name, _)| name.eq_ignore_ascii_case("signature")))
}
