//! What says which object is meant.

use super::name::{self, Words};

const ID_WORDS: Words =
    Words("id ids uid uuid guid arn arns identifier name names slug url link href");
/// These end like an id, and are about the call.
const NOT_IDS: Words = Words("requestid request_id AttributeName AttributeNames");

/// Whether a field of this name says which object is meant, as `vpcId` and `name` do.
pub fn is_id(key: &str) -> bool {
    name::ends_with(key, ID_WORDS) && !name::ends_with(key, NOT_IDS)
}

/// Whether it is an id that the API makes up, and not a name that the user chose or a link.
pub fn is_generated_id(key: &str) -> bool {
    name::ends_with(key, Words("id uid uuid guid arn")) && is_id(key)
}

/// The last part of a path, a URL or an ARN.
pub fn tail(text: &str) -> &str {
    let path = text.split('?').next().unwrap_or(text).trim_end_matches('/');
    path.rsplit(['/', ':']).next().unwrap_or(path)
}
