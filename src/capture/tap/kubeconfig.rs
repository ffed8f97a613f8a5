//! Makes the kubernetes provider trust our CA for the clusters of the kubeconfig that its
//! environment names.
//!
//! One file in `KUBE_CONFIG_PATHS` wins for each cluster, so an overlay needs only the clusters, and
//! no credentials. That is the last file in version 2 of the provider and the first in version 3, so
//! the overlay goes in both places. One provider process gets it: `kubectl` would write to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::capture::proxy::{Instances, Target};
use crate::capture::tls::{self, Identity, Trust, expand_home};

pub const PATH: &str = "KUBE_CONFIG_PATH";
pub const PATHS: &str = "KUBE_CONFIG_PATHS";
/// Any other argument of the provider block may name another file, server, CA or certificate.
pub const NEUTRAL_ARGUMENTS: &str =
    "alias config_context experiments ignore_annotations ignore_labels token version";
const OVERRIDING_VARIABLES: &str = "KUBE_CLIENT_CERT_DATA KUBE_CLUSTER_CA_CERT_DATA KUBE_CTX_AUTH_INFO KUBE_CTX_CLUSTER KUBE_HOST KUBE_INSECURE KUBE_PROXY_URL";
/// Credential plugins that give a token. Another might give a certificate, whose key we lack.
const TOKEN_PLUGINS: &str = "aws aws-iam-authenticator doctl gke-gcloud-auth-plugin kubelogin oci";

/// The files that the provider would read, unless the environment overrides what they say.
pub fn named_files(directory: &Path) -> Option<Vec<PathBuf>> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    if (OVERRIDING_VARIABLES.split(' ')).any(|name| variable(name).is_some()) {
        return None;
    }
    let files = match variable(PATH) {
        Some(file) => vec![file.into()],
        None => env::split_paths(&variable(PATHS)?).collect(),
    };
    let absolute = |file: &PathBuf| std::path::absolute(directory.join(expand_home(file))).ok();
    files.iter().map(absolute).collect()
}

/// The clusters that can be decrypted without any call failing.
pub struct Clusters(Vec<Cluster>);

struct Cluster {
    name: String,
    settings: Value,
    server: Target,
    /// As PEM.
    roots: String,
    identities: Vec<Identity>,
}

/// An entry of a kubeconfig, with the folder that its paths are relative to.
struct Entry<'a>(&'a Value, &'a Path);

impl Clusters {
    pub fn read(files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut documents = Vec::new();
        for file in files {
            let document: Value = serde_saphyr::from_str(&tls::read_pem(file)?)
                .ok()
                .with_context(|| format!("cannot parse {}", file.display()))?;
            documents.push((document, file.parent().unwrap_or(file)));
        }
        // Which of two entries with one name counts depends on the provider's version.
        let entries = |kind: &str| {
            let mut entries = BTreeMap::<_, Vec<_>>::new();
            for (document, folder) in &documents {
                for item in document[format!("{kind}s")]
                    .as_array()
                    .into_iter()
                    .flatten()
                {
                    let name = item["name"].as_str().unwrap_or_default();
                    entries
                        .entry(name)
                        .or_default()
                        .push(Entry(&item[kind], folder));
                }
            }
            entries
        };
        let (contexts, users) = (entries("context"), entries("user"));
        let clusters = entries("cluster").into_iter().filter_map(|(name, rivals)| {
            let [entry] = &rivals[..] else {
                return None;
            };
            let contexts = contexts
                .values()
                .flatten()
                .filter(|own| own.0["cluster"] == name);
            let users = contexts.filter_map(|context| users.get(context.0["user"].as_str()?));
            Cluster::new(name, entry, users.flatten())
        });
        let mut clusters: Vec<_> = clusters.collect();
        // A server under a second name that is not in the overlay would refuse our certificate.
        let all = entries("cluster");
        let servers = Vec::from_iter(clusters.iter().map(|own| own.server.clone()));
        clusters.retain(|own| {
            let named = all.values().flatten().filter_map(Entry::server);
            let covered = servers.iter().filter(|server| **server == own.server);
            named.filter(|server| *server == own.server).count() == covered.count()
        });
        Ok(Self(clusters))
    }

    pub fn write_overlay(&self, path: &Path, ca: &str, proxy_url: &str) -> anyhow::Result<()> {
        let mut clusters = Vec::new();
        for (number, cluster) in self.0.iter().enumerate() {
            let (mut settings, roots) =
                (cluster.settings.clone(), format!("{}\n{ca}", cluster.roots));
            // Version 2 merges the entries key by key, and refuses one with both kinds of CA.
            if settings["certificate-authority"]
                .as_str()
                .is_some_and(|file| !file.is_empty())
            {
                let file = path.with_extension(format!("{number}.pem"));
                fs::write(&file, roots)?;
                settings["certificate-authority"] = file.to_string_lossy().into();
            } else {
                settings["certificate-authority-data"] = BASE64_STANDARD.encode(roots).into();
            }
            // Go heeds no proxy variable for such a server, which is where kind and k3s are.
            if cluster.server.is_loopback() {
                settings["proxy-url"] = proxy_url.into();
            }
            clusters.push(json!({"name": cluster.name, "cluster": settings}));
        }
        let overlay = json!({"apiVersion": "v1", "kind": "Config", "clusters": clusters});
        Ok(fs::write(path, overlay.to_string())?)
    }

    /// Tells the proxy that `instance` has the overlay.
    pub fn entrust(&self, instance: &str, instances: &Instances) -> anyhow::Result<()> {
        for Cluster { server, .. } in &self.0 {
            let (mut roots, mut identities) = (Vec::new(), Vec::new());
            for cluster in self.0.iter().filter(|own| own.server == *server) {
                roots.extend(tls::parse_certificates(&cluster.roots, &cluster.name)?);
                identities.extend(cluster.identities.iter().cloned());
            }
            instances.add_server(instance, server.clone(), Trust::only(roots), identities);
        }
        Ok(())
    }
}

impl Cluster {
    fn new<'a>(
        name: &str,
        entry: &Entry,
        users: impl Iterator<Item = &'a Entry<'a>>,
    ) -> Option<Self> {
        if !entry.0["proxy-url"].is_null() || entry.0["insecure-skip-tls-verify"] == true {
            return None;
        }
        let roots = entry.pem("certificate-authority")?;
        tls::parse_certificates(&roots, name).ok()?;
        let mut identities = Vec::new();
        for user in users {
            if let Some(plugin) = user.0["exec"]["command"].as_str() {
                (TOKEN_PLUGINS.split(' ')).find(|known| Path::new(plugin).ends_with(known))?;
            }
            if let Some(certificate) = user.pem("client-certificate") {
                let both = format!("{}\n{certificate}", user.pem("client-key")?);
                identities.push(Identity::from_pem(&both, name).ok()?);
            }
        }
        Some(Self {
            name: name.to_owned(),
            server: entry.server()?,
            settings: entry.0.clone(),
            roots,
            identities,
        })
    }
}

impl Entry<'_> {
    fn server(&self) -> Option<Target> {
        let url: http::Uri = self.0["server"].as_str()?.parse().ok()?;
        Target::new(url.authority()?, Some(443))
    }

    /// From `KEY-data`, or from the file in `KEY`.
    fn pem(&self, key: &str) -> Option<String> {
        let text = |key: &str| self.0[key].as_str().filter(|text| !text.is_empty());
        match text(&format!("{key}-data")) {
            Some(data) => {
                let data: String = data.split_whitespace().collect();
                String::from_utf8(BASE64_STANDARD.decode(data).ok()?).ok()
            }
            None => tls::read_pem(&self.1.join(text(key)?)).ok(),
        }
    }
}
