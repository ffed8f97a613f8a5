//! Tells from a provider's block and variables whether its connections would go round the proxy.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::inspection::settings;
use super::known::variable_prefix;
use super::{KnownProvider, ProviderInspection};

/// Which of an instance's connections are steered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SteeringScope {
    /// Go uses no proxy for those.
    Loopback,
    Everywhere,
}

impl SteeringScope {
    /// Why such connections go round the proxy.
    pub fn cause(self) -> &'static str {
        match self {
            Self::Loopback => "Go uses no proxy for a loopback address",
            Self::Everywhere => "it ignores HTTPS_PROXY",
        }
    }

    /// Empty, or a sentence with a space before it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Loopback => " Write the host as `localhost.`, with the final dot.",
            Self::Everywhere => "",
        }
    }
}

impl ProviderInspection<'_> {
    /// Why it would not use the proxy, by its settings and by the variables that bear its name.
    pub fn way_round_the_proxy(&self, block: &Value) -> Option<String> {
        let known = KnownProvider::of(self.source);
        let mut own = self.variables.to_vec();
        own.retain(|(name, _)| known.owns_variable(self.source, &name.to_string_lossy()));
        let variables = &own;
        let inspection = ProviderInspection { variables, ..*self };
        inspection.obstacle(block).or_else(|| {
            let scope = inspection.steering_scope(block)?;
            Some(format!("{}.{}", scope.cause(), scope.advice()))
        })
    }

    /// `None` if the instance needs no steering, as far as can be told before it connects.
    pub fn steering_scope(&self, block: &Value) -> Option<SteeringScope> {
        let known = KnownProvider::of(self.source);
        if known.ignores_proxy {
            return Some(SteeringScope::Everywhere);
        }
        // Any program holds a short name such as `DISPLAY`.
        let is_telling =
            |name: &str, value: &str| name.contains('_') && names_loopback(name, value);
        let is_needed = (self.local_default(block)).is_some_and(|own| names_loopback("", own))
            || (settings(block).iter()).any(|own| names_loopback(own.name, &own.text))
            || !self.variables_it_reads(is_telling).is_empty();
        is_needed.then_some(SteeringScope::Loopback)
    }

    /// Why no proxy can record the instance's traffic, if that is so.
    pub fn obstacle(&self, block: &Value) -> Option<String> {
        if let Some(protocol) = KnownProvider::of(self.source).other_protocol {
            return Some(format!("it speaks {protocol}, not HTTP."));
        }
        // Many programs hold the name `DOCKER_HOST`, and never connect to it.
        let is_own = |name: &str, _: &str| name.starts_with(&variable_prefix(self.source));
        let variables = self.variables_it_reads(is_own).into_iter();
        let mut values = (settings(block).into_iter().map(|own| own.text.into_owned()))
            .chain(variables.map(|(_, value)| value))
            .chain(self.local_default(block).map(String::from));
        let socket = values.find_map(|own| Some(own.strip_prefix("unix://")?.to_owned()))?;
        Some(format!("it goes to the unix socket {socket}."))
    }

    fn local_default(&self, block: &Value) -> Option<&'static str> {
        let (endpoint, unless) = KnownProvider::of(self.source).local_default?;
        let own = settings(block);
        let is_set =
            |name: &&str| own.iter().any(|own| own.name == *name) || self.variable(name).is_some();
        (!unless.iter().any(is_set)).then_some(endpoint)
    }
}

/// Whether the block sends the provider to another proxy than ours.
pub fn has_own_proxy(block: &Value) -> bool {
    let mut own = settings(block).into_iter();
    own.any(|setting| is_about_proxy(setting.name))
}

fn is_about_proxy(name: &str) -> bool {
    name.to_lowercase().contains("proxy")
}

/// By Go's rule, under which `localhost.` is not such a name. The value is a URL, or a host with or without a port.
fn names_loopback(name: &str, value: &str) -> bool {
    let rest = value.split_once("://").map_or(value, |(_, rest)| rest);
    let authority = rest.split(['/', '?']).next().unwrap_or(rest);
    let address = authority.rsplit('@').next().unwrap_or(authority);
    let without_port = address.rsplit_once(':').map_or(address, |(host, _)| host);
    let is_loopback = |host: &str| {
        let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
    };
    (is_loopback(address) || is_loopback(without_port)) && !is_about_proxy(name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_instance_that_needs_it_is_steered() {
        use SteeringScope::{Everywhere, Loopback};
        let program = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&program, "DISPLAY PET_URL NO_PROXY").unwrap();
        let at = |value| json!({"endpoints": [{"s3": value}]});
        for (provider, block, variable, expected) in [
            (
                "cat",
                at("https://u:p@localhost:8200/v1"),
                "",
                Some(Loopback),
            ),
            ("cat", at("127.0.0.2:8500"), "", Some(Loopback)),
            ("cat", at("http://[::1]"), "", Some(Loopback)),
            ("cat", at("https://localhost.:8200"), "", None),
            ("cat", at("https://api.test/localhost"), "", None),
            (
                "cat",
                json!({"proxy_url": "http://localhost:3128"}),
                "",
                None,
            ),
            ("cat", json!({}), "CAT_ADDR", Some(Loopback)),
            ("cat", json!({}), "PET_URL", Some(Loopback)),
            ("cat", json!({}), "DOG_ADDR", None),
            ("cat", json!({}), "DISPLAY", None),
            ("cat", json!({}), "NO_PROXY", None),
            ("consul", json!({"address": null}), "", Some(Loopback)),
            ("consul", json!({"address": "consul.test"}), "", None),
            ("nutanix", json!({}), "", Some(Everywhere)),
        ] {
            let inspection = ProviderInspection {
                source: &format!("example.com/test/{provider}"),
                program: program.path(),
                directory: ".".as_ref(),
                variables: &[(variable.into(), "localhost:10".into())],
                ours: &[],
            };
            assert_eq!(
                inspection.steering_scope(&block),
                expected,
                "{block} {variable}"
            );
        }
    }

    #[test]
    fn a_unix_socket_is_named() {
        for (provider, block, variable, expected) in [
            ("cat", json!({"host": "unix:///a"}), "", Some("/a.")),
            ("cat", json!({}), "DOCKER_HOST", None),
            ("docker", json!({}), "DOCKER_HOST", Some("/b.")),
            ("docker", json!({}), "", Some("/var/run/docker.sock.")),
            ("docker", json!({"host": "tcp://docker.test"}), "", None),
        ] {
            let inspection = ProviderInspection {
                source: provider,
                program: "".as_ref(),
                directory: "".as_ref(),
                variables: &[(variable.into(), "unix:///b".into())],
                ours: &[],
            };
            let obstacle = inspection.obstacle(&block);
            let socket = obstacle.as_ref().and_then(|own| own.rsplit(' ').next());
            assert_eq!(socket, expected, "{provider} {block} {variable}");
        }
    }
}
