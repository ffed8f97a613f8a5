//! Learns an OpenAPI document from known-good traffic.
