//! Makes a provider trust our CAs for the clusters of the kubeconfig that its block or its
//! environment names.
//!
//! One file in a list of kubeconfigs wins for each cluster, so an overlay needs only the clusters, and
//! no credentials. That is the last file in version 2 of the kubernetes provider and the first in
//! version 3, so the overlay goes in both places. One provider process gets it: `kubectl` would write to it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::capture::interception::{
    KnownProvider, ProviderInspection, Terms, gives_only_tokens, is_extendable, settings,
};
use crate::capture::proxy::Target;
use crate::capture::tls::{self, Identity, expand_home};
use crate::wire::body::pointer;
use crate::wire::value::name::Words;

pub const PATH: &str = "KUBE_CONFIG_PATH";
pub const PATHS: &str = "KUBE_CONFIG_PATHS";
/// A block names one file in this argument, or a list of them in its plural.
pub const ARGUMENT: &str = "config_path";
const LIST_ARGUMENT: &str = "config_paths";
/// With these, a cluster has another CA or another user than the kubeconfig gives it.
const OVERRIDING_ARGUMENTS: Words =
    Words("cluster_ca_certificate config_context_auth_info config_context_cluster");
const OVERRIDING_VARIABLES: Words = Words(
    "KUBE_CLIENT_CERT_DATA KUBE_CLUSTER_CA_CERT_DATA KUBE_CTX_AUTH_INFO KUBE_CTX_CLUSTER KUBE_HOST KUBE_INSECURE KUBE_PROXY_URL",
);

/// The files that the provider would read, unless the environment overrides what they say.
pub fn named_files(directory: &Path) -> Option<Vec<PathBuf>> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    if OVERRIDING_VARIABLES
        .iter()
        .any(|name| variable(name).is_some())
    {
        return None;
    }
    let files = match variable(PATH) {
        Some(file) => vec![file.into()],
        None => env::split_paths(&variable(PATHS)?).collect(),
    };
    absolute(&files, directory)
}

fn absolute(files: &[PathBuf], directory: &Path) -> Option<Vec<PathBuf>> {
    let absolute = |file: &PathBuf| std::path::absolute(directory.join(expand_home(file))).ok();
    files.iter().map(absolute).collect()
}

/// Whether the provider treats a cluster as its kubeconfig says.
pub fn is_heeded(block: &Value, inspection: &ProviderInspection) -> bool {
    let is_overriding = |name, text: &str| {
        OVERRIDING_ARGUMENTS.has(name) || name == "load_config_file" && text == "false"
    };
    let mut variables = OVERRIDING_VARIABLES.iter();
    !settings(block)
        .iter()
        .any(|own| is_overriding(own.name, &own.text))
        && variables.all(|name| inspection.variable(name).is_none())
}

/// The kubeconfigs of a block that can take a list of them.
pub struct Named {
    pub files: Vec<PathBuf>,
    /// The pointer of the object that has the two arguments.
    at: String,
    /// Only an empty text then unsets `config_path`.
    has_default: bool,
}

pub fn in_block(block: &Value, inspection: &ProviderInspection) -> Option<Named> {
    // Helm has them in a nested object, or before version 3 in a nested block.
    let (at, arguments) = ["", "/kubernetes", "/kubernetes/0"]
        .into_iter()
        .find_map(|at| {
            let own = block.pointer(at)?;
            own.get(ARGUMENT)
                .and(own.get(LIST_ARGUMENT))
                .map(|_| (at, own))
        })?;
    let defaults = KnownProvider::of(inspection.source).default_kubeconfig;
    let default = defaults
        .iter()
        .find_map(|place| match place.strip_prefix('$') {
            Some(name) => inspection.variable(name),
            None => Some(place.to_string()),
        });
    // A part of the kubernetes provider lets these two win over the block.
    let has_rival = [PATH, PATHS]
        .iter()
        .any(|own| inspection.variable(own).is_some());
    if default.is_none() && has_rival || !is_heeded(block, inspection) {
        return None;
    }
    let single = arguments[ARGUMENT].as_str().or(default.as_deref());
    let files: Option<Vec<_>> = match single.filter(|file| !file.is_empty()) {
        Some(file) => Some(vec![file.into()]),
        None => {
            let listed = arguments[LIST_ARGUMENT].as_array()?.iter();
            listed.map(|file| file.as_str().map(Into::into)).collect()
        }
    };
    Some(Named {
        files: absolute(&files?, inspection.directory)?,
        at: at.into(),
        has_default: default.is_some(),
    })
}

impl Named {
    /// The block's new values, by their pointers.
    pub fn changes(&self, overlay: &KubeconfigOverlay) -> Vec<(String, Value)> {
        let paths = overlay.paths().map(|path| json!(path.to_string_lossy()));
        let unset = json!(self.has_default.then_some(""));
        vec![
            (pointer::child(&self.at, ARGUMENT), unset),
            (pointer::child(&self.at, LIST_ARGUMENT), paths.collect()),
        ]
    }
}

#[derive(Clone)]
pub struct KubeconfigOverlay {
    pub files: Vec<PathBuf>,
    /// Two of the same, since a provider that saves a token locks each file in the list.
    places: [PathBuf; 2],
    /// Our CAs, as PEM.
    added: String,
    proxy_url: String,
}

impl KubeconfigOverlay {
    /// `None` if the files cannot be read, which the provider must find out for itself.
    pub fn new(files: Vec<PathBuf>, stem: &Path, added: &str, proxy_url: &str) -> Option<Self> {
        Clusters::read(&files).ok()?;
        Some(Self {
            files,
            places: ["first", "last"].map(|ending| stem.with_added_extension(ending)),
            added: added.to_owned(),
            proxy_url: proxy_url.to_owned(),
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let [first, last] = &self.places;
        [first].into_iter().chain(&self.files).chain([last])
    }

    /// From the files as they are now. Returns the servers that it covers.
    pub fn write(&self) -> anyhow::Result<Vec<(String, Terms)>> {
        let Clusters(clusters) = Clusters::read(&self.files).unwrap_or_default();
        let (mut entries, mut servers) = (Vec::new(), BTreeMap::<_, Terms>::new());
        for (number, cluster) in clusters.into_iter().enumerate() {
            let mut settings = cluster.settings;
            if let Some(roots) = &cluster.terms.roots {
                let roots = format!("{roots}\n{}", self.added);
                // Version 2 merges the entries key by key, and refuses one with both kinds of CA.
                let file = settings["certificate-authority"].as_str();
                if file.is_some_and(|file| !file.is_empty()) {
                    let file = self.places[0].with_extension(format!("{number}.pem"));
                    tls::write_whole(&file, &roots, 0o600)?;
                    settings["certificate-authority"] = file.to_string_lossy().into();
                } else {
                    settings["certificate-authority-data"] = BASE64_STANDARD.encode(roots).into();
                }
            }
            // Go heeds no proxy variable for such a server, which is where kind and k3s are.
            if cluster.server.is_loopback() {
                settings["proxy-url"] = self.proxy_url.as_str().into();
            }
            entries.push(json!({"name": cluster.name, "cluster": settings}));
            let terms = servers.entry(cluster.server.to_string()).or_default();
            *terms = cluster.terms.or(terms.clone());
        }
        let overlay = json!({"apiVersion": "v1", "kind": "Config", "clusters": entries});
        for place in &self.places {
            tls::write_whole(place, &overlay.to_string(), 0o600)?;
        }
        Ok(servers.into_iter().collect())
    }
}

/// The clusters that can be decrypted without any call failing.
#[derive(Default)]
struct Clusters(Vec<Cluster>);

struct Cluster {
    name: String,
    settings: Value,
    server: Target,
    terms: Terms,
}

/// An entry of a kubeconfig, with the folder that its paths are relative to.
struct Entry<'a>(&'a Value, &'a Path);

impl Clusters {
    fn read(files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut documents = Vec::new();
        for file in files {
            // What is read from a pipe would be lost to the provider.
            anyhow::ensure!(file.is_file(), "{} is not a file", file.display());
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
        // A server under a second name would refuse our certificate if that is not in the overlay,
        // and with other roots there it might accept too much.
        let all = entries("cluster");
        let trust = |own: &Cluster| (own.server.clone(), own.terms.roots.clone());
        let covered = Vec::from_iter(clusters.iter().map(trust));
        clusters.retain(|own| {
            let named = all.values().flatten().filter_map(Entry::server);
            let alike = covered.iter().filter(|other| **other == trust(own));
            named.filter(|server| *server == own.server).count() == alike.count()
        });
        Ok(Self(clusters))
    }
}

impl Cluster {
    fn new<'a>(
        name: &str,
        entry: &Entry,
        users: impl Iterator<Item = &'a Entry<'a>>,
    ) -> Option<Self> {
        let mut terms = Terms {
            roots: entry.pem("certificate-authority"),
            skips_verification: entry.0["insecure-skip-tls-verify"] == true,
            ..Terms::default()
        };
        let is_sound = match &terms.roots {
            Some(roots) => is_extendable(roots) && !terms.skips_verification,
            None => terms.skips_verification,
        };
        if !is_sound || !entry.0["proxy-url"].is_null() {
            return None;
        }
        for user in users {
            if !user.0["exec"]["command"]
                .as_str()
                .is_none_or(gives_only_tokens)
            {
                return None;
            }
            if let Some(certificate) = user.pem("client-certificate") {
                let both = format!("{}\n{certificate}", user.pem("client-key")?);
                Identity::from_pem(&both, name).ok()?;
                terms.identities.push(both);
            }
        }
        Some(Self {
            name: name.to_owned(),
            server: entry.server()?,
            settings: entry.0.clone(),
            terms,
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
