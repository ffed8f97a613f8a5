//! What a request does, as far as the wire says so without a schema.

use serde_json::Value;

use crate::exchange::Request;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    /// Such as `CreateQueue`; `None` where the method and path already say it all.
    pub name: Option<String>,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Read,
    Create,
    Update,
    Delete,
    /// Changes something, or may; the wire does not say how.
    Other,
}

/// Identifies a request, given its decoded body.
pub fn identify(request: &Request, _body: Option<&Value>) -> Operation {
    let effect = match request.method.as_str() {
        "GET" | "HEAD" | "OPTIONS" => Effect::Read,
        "POST" => Effect::Create,
        "PUT" | "PATCH" => Effect::Update,
        "DELETE" => Effect::Delete,
        _ => Effect::Other,
    };
    Operation { name: None, effect }
}

/// The name alone. It is on the proxy's path, so it decodes only bodies that can hold one.
pub fn name(request: &Request) -> Option<String> {
    identify(request, None).name
}
