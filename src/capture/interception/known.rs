//! What is known of single providers. Any other is judged by its block and its environment alone.

use std::path::Path;

use walkdir::WalkDir;

use crate::terraform::workspace::Module;

#[derive(Clone, Copy)]
pub struct KnownProvider {
    /// The last part of its source address.
    names: &'static [&'static str],
    /// It looks at certificates, or runs the user's programs.
    pub is_never_decrypted: bool,
    /// The data source that gives a server's certificate.
    certificate_source: Option<&'static str>,
    /// A resource's own arguments may name roots. Elsewhere, those are data for the API.
    pub has_roots_in_resources: bool,
    /// Files that it reads though its block does not name them. `$NAME` is a variable's list of files.
    pub settings_files: &'static [&'static str],
    /// While this is set, the roots in those files do not count.
    pub overriding_variable: Option<&'static str>,
    /// It merges the kubeconfigs in `KUBE_CONFIG_PATHS`, so that one of ours can add to them.
    pub takes_kubeconfig_overlay: bool,
    /// The default of `config_path`: the first of these that is set.
    pub default_kubeconfig: &'static [&'static str],
    /// Its transport has no `Proxy`, or it has a dialer of its own.
    pub ignores_proxy: bool,
    /// Where it connects to if none of these arguments and variables is set, if that is on this machine.
    pub local_default: Option<(&'static str, &'static [&'static str])>,
    /// What it speaks in place of HTTP.
    pub other_protocol: Option<&'static str>,
    /// How its variables start, beside its own name.
    variable_prefixes: &'static [&'static str],
}

const UNKNOWN: KnownProvider = KnownProvider {
    names: &[],
    is_never_decrypted: false,
    certificate_source: None,
    has_roots_in_resources: false,
    settings_files: &[],
    overriding_variable: None,
    takes_kubeconfig_overlay: false,
    default_kubeconfig: &[],
    ignores_proxy: false,
    local_default: None,
    other_protocol: None,
    variable_prefixes: &[],
};

const POD_CA: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
const KUBERNETES: KnownProvider = KnownProvider {
    settings_files: &["$KUBE_CONFIG_PATH", "$KUBE_CONFIG_PATHS", POD_CA],
    overriding_variable: Some("KUBE_CLUSTER_CA_CERT_DATA"),
    variable_prefixes: &["KUBE"],
    ..UNKNOWN
};

const ANY_KUBECONFIG: KnownProvider = KnownProvider {
    settings_files: &[
        "$KUBE_CONFIG_PATH",
        "$KUBE_CONFIG_PATHS",
        "$KUBE_CONFIG",
        "$KUBECONFIG",
        "$KUBECONFIG_PATH",
        "~/.kube/config",
        POD_CA,
    ],
    ..KUBERNETES
};

const KNOWN: &[KnownProvider] = &[
    KnownProvider {
        names: &["tls"],
        is_never_decrypted: true,
        certificate_source: Some("tls_certificate"),
        ..UNKNOWN
    },
    KnownProvider {
        names: &[
            "ansible", "external", "packer", "script", "shell", "toolbox",
        ],
        is_never_decrypted: true,
        ..UNKNOWN
    },
    KnownProvider {
        names: &["http", "http-full", "terracurl"],
        has_roots_in_resources: true,
        ..UNKNOWN
    },
    KnownProvider {
        names: &["kubernetes"],
        takes_kubeconfig_overlay: true,
        ..KUBERNETES
    },
    KnownProvider {
        names: &["helm"],
        takes_kubeconfig_overlay: true,
        has_roots_in_resources: true,
        ..KUBERNETES
    },
    KnownProvider {
        names: &["kubectl"],
        default_kubeconfig: &[
            "$KUBE_CONFIG",
            "$KUBECONFIG",
            "$KUBE_CONFIG_PATH",
            "~/.kube/config",
        ],
        ..ANY_KUBECONFIG
    },
    KnownProvider {
        names: &["flux", "k8s", "kustomization"],
        ..ANY_KUBECONFIG
    },
    KnownProvider {
        names: &["argocd"],
        ignores_proxy: true,
        ..ANY_KUBECONFIG
    },
    KnownProvider {
        names: &["nutanix", "proxmox"],
        ignores_proxy: true,
        ..UNKNOWN
    },
    KnownProvider {
        names: &["consul", "nomad"],
        local_default: Some((
            "localhost",
            &[
                "address",
                "CONSUL_ADDRESS",
                "CONSUL_HTTP_ADDR",
                "NOMAD_ADDR",
            ],
        )),
        ..UNKNOWN
    },
    KnownProvider {
        names: &["docker"],
        local_default: Some((
            "unix:///var/run/docker.sock",
            &["host", "context", "DOCKER_HOST", "DOCKER_CONTEXT"],
        )),
        ..UNKNOWN
    },
    KnownProvider {
        names: &["mssql", "mysql", "postgresql", "redshift"],
        other_protocol: Some("SQL"),
        ..UNKNOWN
    },
    KnownProvider {
        names: &["libvirt"],
        other_protocol: Some("libvirt's own protocol"),
        ..UNKNOWN
    },
    KnownProvider {
        names: &["openstack", "opentelekomcloud"],
        settings_files: &[
            "$OS_CLIENT_CONFIG_FILE",
            "clouds.yaml",
            "~/.config/openstack/clouds.yaml",
            "/etc/openstack/clouds.yaml",
        ],
        overriding_variable: Some("OS_CACERT"),
        variable_prefixes: &["OS"],
        ..UNKNOWN
    },
    KnownProvider {
        names: &["azapi", "azuread", "azurerm", "azurestack"],
        variable_prefixes: &["ARM"],
        ..UNKNOWN
    },
    KnownProvider {
        names: &["google", "google-beta"],
        variable_prefixes: &["GOOGLE", "GCLOUD", "CLOUDSDK"],
        ..UNKNOWN
    },
    KnownProvider {
        names: &["awscc"],
        variable_prefixes: &["AWS"],
        ..UNKNOWN
    },
    KnownProvider {
        names: &["datadog"],
        variable_prefixes: &["DD"],
        ..UNKNOWN
    },
];

impl KnownProvider {
    /// From a source address, such as `registry.terraform.io/hashicorp/tls`.
    pub fn of(source: &str) -> Self {
        let name = source.rsplit('/').next().unwrap_or(source);
        let found = KNOWN.iter().find(|known| known.names.contains(&name));
        found.copied().unwrap_or(UNKNOWN)
    }

    /// Whether the variable bears the name of the provider at `source`, as `VAULT_ADDR` does.
    pub fn owns_variable(self, source: &str, name: &str) -> bool {
        let own = variable_prefix(source);
        let mut prefixes = self.variable_prefixes.iter().copied().chain([&*own]);
        prefixes.any(|prefix| {
            name.strip_prefix(prefix)
                .is_some_and(|rest| rest.starts_with('_'))
        })
    }

    /// From a program's name, such as `terraform-provider-tls_v4.3.0_x5`.
    pub fn of_program(file_name: &str) -> Option<Self> {
        let name = file_name.strip_prefix("terraform-provider-")?;
        name.split(['_', '.']).next().map(Self::of)
    }
}

/// Such as `VAULT`.
pub(super) fn variable_prefix(source: &str) -> String {
    let own_name = source.rsplit('/').next().unwrap_or_default();
    own_name.to_uppercase().replace('-', "_")
}

/// Whether a configuration in this folder or below it asks for a server's certificate.
pub fn reads_certificates_below(folder: &Path) -> bool {
    const DEPTH: usize = 10;
    // A folder's files are one level below it.
    let entries = WalkDir::new(folder)
        .max_depth(DEPTH - 1)
        .into_iter()
        .flatten();
    let folders = entries.filter(|entry| entry.file_type().is_dir());
    let mut files = folders.flat_map(|folder| Module::read(folder.path()).files);
    files.any(|file| {
        let mut sources = KNOWN.iter().filter_map(|known| known.certificate_source);
        sources.any(|source| file.text().contains(source))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_is_known_by_its_source_or_its_program() {
        assert!(KnownProvider::of("registry.opentofu.org/opentofu/tls").is_never_decrypted);
        assert!(!KnownProvider::of("example.com/tls/vault").is_never_decrypted);
        let by_program = |name| KnownProvider::of_program(name).map(|p| p.is_never_decrypted);
        assert_eq!(by_program("terraform-provider-tls_v4.3.0_x5"), Some(true));
        assert_eq!(by_program("terraform-provider-tlspc"), Some(false));
        assert_eq!(by_program("tls"), None);
    }

    #[test]
    fn a_data_source_for_certificates_is_found_in_a_downloaded_module() {
        let root = tempfile::tempdir().unwrap();
        let module = root.path().join(".terraform/modules/eks");
        std::fs::create_dir_all(&module).unwrap();
        std::fs::write(module.join("a.tf"), "resource \"tls_private_key\" \"k\" {}").unwrap();
        assert!(!reads_certificates_below(root.path()));
        std::fs::write(module.join("b.tf"), "data \"tls_certificate\" \"c\" {}").unwrap();
        assert!(reads_certificates_below(root.path()));
    }
}
