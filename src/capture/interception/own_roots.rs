//! Finds the certificates that a provider is given, in its block, its environment and the files that
//! those name. A provider with roots of its own trusts no others, so it would refuse ours.
//!
//! A setting counts by its value as well as its name, so a provider need not be known.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

use super::inspection::settings;
use super::{Decision, Inspection, KnownProvider, Terms};
use crate::capture::tls::expand_home;
use crate::wire::pattern::pattern;
use crate::wire::value::name::{Words, words};

/// In the singular. A thumbprint pins the server's own certificate.
const ROOT_WORDS: Words =
    Words("authority ca cabundle cacert cacrt cafile capath rootca thumbprint truststore");
/// Other variables are not looked into.
const VARIABLE_WORDS: Words = Words("cert certificate crt key pem root ssl tls trust");
/// Go reads this one beside `SSL_CERT_FILE`, and not in its place.
const ADDED_ROOTS: &str = "SSL_CERT_DIR";
const LARGEST_FILE: u64 = 4 << 20;

/// `key: value` or `key = value`, in YAML, JSON, TOML or an INI file.
static SETTING: LazyLock<Regex> =
    pattern!(r#"([A-Za-z][\w-]*)"?[ \t]*[:=][ \t]*["']?([^\s"',{}\[]+)"#);

/// What one setting gives the provider.
#[derive(Clone, Copy, Default)]
struct Content {
    has_certificate: bool,
    has_private_key: bool,
    /// By its name, or by a key in the file that it names.
    has_roots: bool,
    has_our_ca: bool,
    has_client_certificate: bool,
}

impl Inspection<'_> {
    /// `block` is the provider's block, or the arguments of a resource that may have roots of its own.
    pub fn decide(&self, block: &Value) -> Decision {
        let mut settings = Vec::from_iter(settings(block).iter().map(|setting| {
            let content = self.content(setting.name, &setting.text, self.directory, true);
            (setting.name.to_owned(), content)
        }));
        let in_block = settings.len();
        settings.extend(self.in_environment());

        let has_key = settings.iter().any(|(_, content)| content.has_private_key);
        let mut has_client_certificate = false;
        for (_, content) in &mut settings {
            // A certificate that nothing names as a root is the client's own, if there is a key for it.
            let is_unnamed = content.has_certificate && !content.has_roots;
            content.has_client_certificate |= is_unnamed && has_key;
            content.has_roots |= is_unnamed && !content.has_client_certificate;
            has_client_certificate |= content.has_client_certificate;
        }
        // Roots in the block go before those from elsewhere.
        if settings[..in_block].iter().any(|(_, own)| own.has_roots) {
            settings.truncate(in_block);
        }
        let foreign = (settings.iter()).find(|(_, own)| own.has_roots && !own.has_our_ca);
        Decision {
            objection: foreign.map(|(name, _)| format!(
                "it has roots of its own, from `{name}`. To see inside, append tfwire's CA (`tfwire ca path`) to them, and pass the server's CA with --upstream-ca FILE."
            )),
            terms: Terms {
                skips_verification: self.skips_verification(block),
                lacks_client_key: has_client_certificate,
            },
        }
    }

    /// Whether the file in `SSL_CERT_FILE` has our CA.
    pub fn has_bundle(&self) -> bool {
        let file = self.variable("SSL_CERT_FILE").unwrap_or_default();
        self.content("", &file, self.directory, false).has_our_ca
    }

    fn in_environment(&self) -> Vec<(String, Content)> {
        let content = |name: &str, value: &str| self.content(name, value, self.directory, false);
        let variables = self.variables_it_reads(|name, value| {
            let is_about_tls = |word: &String| ROOT_WORDS.has(word) || VARIABLE_WORDS.has(word);
            name != ADDED_ROOTS && words(name).iter().any(is_about_tls) && {
                let own = content(name, value);
                (own.has_roots || own.has_certificate || own.has_private_key) && !own.has_our_ca
            }
        });
        let variables = variables.iter();
        let mut settings =
            Vec::from_iter(variables.map(|(name, value)| (name.clone(), content(name, value))));

        let known = KnownProvider::of(self.source);
        let is_overridden = known
            .overriding_variable
            .and_then(|name| self.variable(name));
        for &place in known
            .settings_files
            .iter()
            .filter(|_| is_overridden.is_none())
        {
            let files = match place.strip_prefix('$') {
                Some(name) => {
                    Vec::from_iter(env::split_paths(&self.variable(name).unwrap_or_default()))
                }
                None => vec![place.into()],
            };
            for file in files {
                let content = self.content("", &file.to_string_lossy(), self.directory, true);
                settings.push((place.trim_start_matches('$').to_owned(), content));
            }
        }
        settings
    }

    /// `value` may be PEM, base64 of that, or a path to either or to a file of settings.
    fn content(&self, name: &str, value: &str, folder: &Path, reads_settings: bool) -> Content {
        let path = folder.join(expand_home(value.as_ref()));
        let decoded = BASE64_STANDARD.decode(value.trim()).ok();
        let (text, folder) = match read_small(&path) {
            Some(text) => (text, path.parent().unwrap_or(folder)),
            None => (
                decoded
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .unwrap_or(value.into()),
                folder,
            ),
        };
        let name = words(name);
        let mut certificates = CertificateDer::pem_slice_iter(text.as_bytes()).flatten();
        let mut content = Content {
            has_certificate: text.contains("-----BEGIN CERTIFICATE-----"),
            has_private_key: text.contains("PRIVATE KEY-----"),
            has_our_ca: certificates.any(|certificate| certificate == *self.ca),
            ..Content::default()
        };
        content.has_roots = content.has_our_ca || names_roots(&name);
        content.has_client_certificate = content.has_certificate
            && !content.has_roots
            && name.iter().any(|word| word == "client");
        if reads_settings && !content.has_certificate {
            for setting in SETTING.captures_iter(&text) {
                let inner = self.content(&setting[1], &setting[2], folder, false);
                content.has_roots |= inner.has_roots;
                content.has_our_ca |= inner.has_our_ca;
                content.has_client_certificate |= inner.has_client_certificate;
            }
        }
        content
    }
}

/// Microsoft's "authority host" is where to log in.
fn names_roots(name: &[String]) -> bool {
    let has = |word: &str| name.iter().any(|own| own == word);
    let is_root_word =
        |word: &String| ROOT_WORDS.has(word) && (word != "authority" || has("certificate"));
    name.iter().any(is_root_word) || has("root") && (has("cert") || has("certificate"))
}

/// Only a regular file, since what is read from a pipe would be lost to the provider.
fn read_small(path: &Path) -> Option<String> {
    let is_small = path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
    is_small.then(|| crate::capture::tls::read_pem(path).ok())?
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    fn certificate(der: &[u8]) -> String {
        pem::encode(&pem::Pem::new("CERTIFICATE", der))
    }

    /// The setting that the provider is tunnelled for, or how it is decrypted.
    fn decide(name: &str, block: Value, variables: &[(&str, &str)]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (theirs, ours) = (certificate(b"theirs"), certificate(b"ours"));
        let kubeconfig = |roots: &str| {
            let data = BASE64_STANDARD.encode(roots);
            format!("clusters:\r\n- cluster:\r\n    certificate-authority-data: {data}\r\n")
        };
        for (name, text) in [
            ("theirs.pem", theirs.clone()),
            ("both.pem", format!("\u{feff}{theirs}{ours}")),
            (
                "key.pem",
                pem::encode(&pem::Pem::new("EC PRIVATE KEY", [1])),
            ),
            ("kubeconfig", kubeconfig(&theirs)),
            ("extended", kubeconfig(&format!("{theirs}{ours}"))),
            (
                "public",
                "clusters:\n- cluster:\n    server: https://k.test\n".into(),
            ),
            (
                "program",
                "\0\0OTHER_CA_FILE_TWOPET_TLS_CERTPET_TLS_KEY\0".into(),
            ),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let variables = Vec::from_iter(variables.iter().map(|(n, v)| (n.into(), v.into())));
        let inspection = Inspection {
            source: &format!("example.com/test/{name}"),
            program: &folder.path().join("program"),
            directory: folder.path(),
            variables: &variables,
            ca: &b"ours"[..].into(),
        };
        let decision = inspection.decide(&block);
        match decision.objection {
            Some(why) => why.split('`').nth(1).unwrap().into(),
            None if decision.terms.lacks_client_key => "decrypted, with a certificate".into(),
            None => "decrypted".into(),
        }
    }

    #[test]
    fn roots_in_a_block_are_found_by_name_or_by_value() {
        let theirs = certificate(b"theirs");
        for (block, expected) in [
            (
                json!({"token": "abcd", "ca_file": null, "ca_pem": "", "use_ca": true}),
                "decrypted",
            ),
            (
                json!({"authority_host": "https://login.test", "location": "ca-central-1"}),
                "decrypted",
            ),
            (
                json!({"ca_cert_file": "not-written-yet.pem"}),
                "ca_cert_file",
            ),
            (json!({"ssl_thumbprint": "AB:CD"}), "ssl_thumbprint"),
            (json!({"tls": [{"anything": theirs}]}), "anything"),
            (
                json!({"anything": BASE64_STANDARD.encode(&theirs)}),
                "anything",
            ),
            (json!({"anything": ["theirs.pem"]}), "anything"),
            (json!({"config_path": "kubeconfig"}), "config_path"),
            (json!({"config_path": "public"}), "decrypted"),
            (json!({"config_path": "extended"}), "decrypted"),
            (json!({"ca_cert_file": "both.pem"}), "decrypted"),
            (
                json!({"ca": "both.pem", "proxy_ca": "theirs.pem"}),
                "proxy_ca",
            ),
            (
                json!({"client_certificate": theirs}),
                "decrypted, with a certificate",
            ),
            (
                json!({"cert_file": "theirs.pem", "key_file": "key.pem"}),
                "decrypted, with a certificate",
            ),
        ] {
            assert_eq!(decide("cat", block.clone(), &[]), expected, "{block}");
        }
    }

    #[test]
    fn a_variable_counts_for_the_provider_that_reads_it() {
        let identity = [("PET_TLS_CERT", "theirs.pem"), ("PET_TLS_KEY", "key.pem")];
        for (provider, variables, expected) in [
            (
                "cat",
                &[("NPM_CONFIG_CAFILE", "theirs.pem")][..],
                "decrypted",
            ),
            ("cat", &[("TF_VAR_cat_ca", "theirs.pem")], "decrypted"),
            ("cat", &[("CAT_CA", "theirs.pem")], "CAT_CA"),
            ("cat", &[("CAT_CA", "both.pem")], "decrypted"),
            ("cat", &[("OTHER_CA_FILE", "theirs.pem")], "OTHER_CA_FILE"),
            ("cat", &[("PET_TLS_CERT", "theirs.pem")], "PET_TLS_CERT"),
            ("cat", &identity, "decrypted, with a certificate"),
            ("cat", &[("KUBE_CONFIG_PATH", "kubeconfig")], "decrypted"),
            (
                "helm",
                &[("KUBE_CONFIG_PATHS", "public:kubeconfig")],
                "KUBE_CONFIG_PATHS",
            ),
        ] {
            assert_eq!(
                decide(provider, json!({}), variables),
                expected,
                "{variables:?}"
            );
        }
        let block = json!({"ca_file": "both.pem"});
        assert_eq!(
            decide("cat", block, &[("CAT_CA", "theirs.pem")]),
            "decrypted"
        );
    }
}
