//! The variables that send a child's traffic through the proxy.

use std::ffi::OsString;
use std::net::SocketAddr;

use super::trust::{Bundles, TrustLookup};

/// Cloud metadata services hand out credentials, and some refuse a proxy.
const METADATA_HOSTS: &[&str] = &[
    "169.254.169.254",
    "169.254.170.2",
    "169.254.170.23",
    "fd00:ec2::254",
    "fd00:ec2::23",
    "100.100.100.200",
    "168.63.129.16",
    "metadata.google.internal",
    "metadata.tencentyun.com",
];

pub const DNS_PORT: u16 = 53;

/// Whether this is a name server or a metadata service, and so no API.
pub fn is_infrastructure(server: SocketAddr) -> bool {
    server.port() == DNS_PORT || METADATA_HOSTS.contains(&server.ip().to_string().as_str())
}

/// The entries in a child's `NO_PROXY` that are the user's, and that say more than Go's own rule does.
pub fn own_exemptions(no_proxy: &str) -> impl Iterator<Item = &str> {
    let is_implied = |entry: &&str| ["", "localhost", "127.0.0.1", "::1"].contains(entry);
    let entries = no_proxy.split(',').map(str::trim);
    entries.filter(move |entry| !is_implied(entry) && !METADATA_HOSTS.contains(entry))
}

/// What to add to the `inherited` environment. Clients differ in which letter case they prefer.
pub fn variables(
    proxy_url: &str,
    bundles: &Bundles,
    inherited: TrustLookup,
) -> anyhow::Result<Vec<(OsString, OsString)>> {
    let text = |name| {
        inherited(name)
            .and_then(|v| v.into_string().ok())
            .filter(|v| !v.is_empty())
    };
    let mut variables = Vec::new();
    let mut set = |name: &str, value: String| variables.push((name.into(), value.into()));
    for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
        set(name, proxy_url.to_owned());
    }
    for (name, other) in [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")] {
        set(
            name,
            with_metadata_hosts(&text(name).or_else(|| text(other)).unwrap_or_default()),
        );
    }
    if cfg!(any(target_os = "macos", windows)) {
        // There, Go 1.27 and later read `SSL_CERT_FILE` only with this setting.
        let mut settings = Vec::from_iter(text("GODEBUG"));
        settings.push("x509sslcertoverrideplatform=1".into());
        set("GODEBUG", settings.join(","));
    }
    variables.extend(bundles.variables(inherited)?);
    Ok(variables)
}

fn with_metadata_hosts(no_proxy: &str) -> String {
    // curl and Python honour `*` only when it stands alone.
    if no_proxy.trim() == "*" {
        return no_proxy.to_owned();
    }
    let mut entries: Vec<_> = no_proxy
        .split(',')
        .map(str::trim)
        .filter(|e| !e.is_empty())
        .collect();
    for host in METADATA_HOSTS {
        if !entries.contains(host) {
            entries.push(host);
        }
    }
    entries.join(",")
}
