//! The proxy that the user already had, chosen by Go's rules, which are the ones Terraform follows.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

use super::Target;

#[derive(Clone, Debug, Default)]
pub struct Parents {
    https: Option<Parent>,
    http: Option<Parent>,
    no_proxy: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parent {
    pub protocol: Protocol,
    pub target: Target,
    pub credentials: Option<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Http,
    Https,
    Socks5,
}

impl Parents {
    /// Reads the proxy variables. One that names our own `address` is left out, as happens when
    /// `listen` is restarted in the shell that uses it.
    pub fn from_variables(
        variable: impl Fn(&str) -> Option<String>,
        address: SocketAddr,
    ) -> anyhow::Result<Self> {
        let parent = |name: &str| {
            // The value is not repeated in the error, since it may hold a password.
            let parent = either_case(&variable, name)
                .map(|url| Parent::parse(url.trim()))
                .transpose();
            let parent = parent.with_context(|| format!("cannot chain through ${name}"))?;
            anyhow::Ok(parent.filter(|parent| !parent.target.is(address)))
        };
        Ok(Self {
            https: parent("HTTPS_PROXY")?,
            http: parent("HTTP_PROXY")?,
            no_proxy: either_case(&variable, "NO_PROXY")
                .unwrap_or_default()
                .to_ascii_lowercase(),
        })
    }

    /// Whether `NO_PROXY` has a client go to the target directly.
    pub fn is_exempt(variable: impl Fn(&str) -> Option<String>, target: &Target) -> bool {
        let entries = either_case(&variable, "NO_PROXY").unwrap_or_default();
        let entries = entries.to_ascii_lowercase();
        entries
            .split(',')
            .any(|entry| exempts(entry.trim(), target))
    }

    /// Where they are, without their credentials.
    pub fn addresses(&self) -> String {
        let address = |parent: &Option<Parent>| parent.as_ref().map(|own| own.target.to_string());
        [&self.https, &self.http]
            .map(address)
            .map(Option::unwrap_or_default)
            .join(" ")
    }

    pub(super) fn choose(&self, target: &Target, secure: bool) -> Option<&Parent> {
        let parent = if secure { &self.https } else { &self.http }.as_ref()?;
        let mut entries = self.no_proxy.split(',').map(str::trim);
        let direct = target.is_loopback() || entries.any(|entry| exempts(entry, target));
        (!direct).then_some(parent)
    }
}

fn either_case(variable: &impl Fn(&str) -> Option<String>, name: &str) -> Option<String> {
    let mut values = [variable(name), variable(&name.to_lowercase())]
        .into_iter()
        .flatten();
    values.find(|value| !value.trim().is_empty())
}

fn exempts(entry: &str, target: &Target) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return target.ip().is_some_and(|ip| network.contains(&ip));
    }
    let host = match entry.rsplit_once(':') {
        Some((host, port)) if entry.parse::<IpAddr>().is_err() && !entry.ends_with(']') => {
            if port.parse() != Ok(target.port) {
                return false;
            }
            host
        }
        _ => entry,
    };
    if let Ok(ip) = host.trim_matches(['[', ']']).parse() {
        return target.ip() == Some(ip);
    }
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        _ if target.ip().is_some() => false,
        Some(domain) => is_below(&target.host, domain),
        None => target.host == host || is_below(&target.host, host),
    }
}

fn is_below(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain)
        .is_some_and(|rest| rest.ends_with('.'))
}

impl Parent {
    fn parse(url: &str) -> anyhow::Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (protocol, port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            _ => bail!("its scheme must be http, https or socks5"),
        };
        let (user_info, address) = rest
            .rsplit_once('@')
            .map_or((None, rest), |(u, a)| (Some(u), a));
        let uri = format!("http://{address}").parse::<Uri>().ok();
        let target = uri.and_then(|uri| Target::new(uri.authority()?, Some(port)));
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Ok(Self {
            protocol,
            target: target.context("it must look like http://proxy.example.com:3128")?,
            credentials: user_info.map(|info| {
                let (user, password) = info.split_once(':').unwrap_or((info, ""));
                (decode(user), decode(password))
            }),
        })
    }

    /// The value of `Proxy-Authorization`.
    pub fn authorization(&self) -> Option<String> {
        let (user, password) = self.credentials.as_ref()?;
        Some(format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{user}:{password}"))
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parents(variables: &[(&str, &str)]) -> Parents {
        let get = |name: &str| {
            variables
                .iter()
                .find(|v| v.0 == name)
                .map(|v| v.1.to_owned())
        };
        Parents::from_variables(get, "127.0.0.1:8080".parse().unwrap()).unwrap()
    }

    #[test]
    fn no_proxy_follows_go() {
        for (entry, target, direct) in [
            ("foo.test", "foo.test:443", true),
            ("foo.test", "a.foo.test:443", true),
            ("foo.test", "afoo.test:443", false),
            (".foo.test", "foo.test:443", false),
            ("*.foo.test", "a.foo.test:443", true),
            ("x, FOO.test:8443", "foo.test:8443", true),
            ("foo.test:8443", "foo.test:443", false),
            ("192.0.2.0/24", "192.0.2.7:443", true),
            ("2.7", "192.0.2.7:443", false),
            ("2001:db8::1", "[2001:db8::1]:443", true),
            ("[2001:db8::1]:80", "[2001:db8::1]:443", false),
            ("*", "192.0.2.7:443", true),
            ("", "foo.test:443", false),
            ("", "localhost:443", true),
        ] {
            let parents = parents(&[("https_proxy", "proxy.test:3128"), ("NO_PROXY", entry)]);
            let chosen = parents.choose(&target.parse().unwrap(), true);
            assert_eq!(chosen.is_none(), direct, "{entry} for {target}");
        }
    }

    #[test]
    fn our_own_address_is_no_parent() {
        let parents = parents(&[("HTTPS_PROXY", "http://tfwire:pw@localhost:8080/")]);
        assert_eq!(parents.https, None);
    }

    #[test]
    fn credentials_are_percent_decoded() {
        let parent = Parent::parse("http://corp%5Cme:p%40ss@proxy.test/").unwrap();
        assert_eq!(parent.credentials, Some((r"corp\me".into(), "p@ss".into())));
        assert_eq!(parent.target.to_string(), "proxy.test:80");
    }
}
