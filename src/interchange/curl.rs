//! Requests as shell commands.

use crate::exchange::Request;

pub fn command(request: &Request) -> String {
    format!("curl {}", request.method)
}
