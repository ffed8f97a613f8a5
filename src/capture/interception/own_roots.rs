//! Finds the certificates that a provider is given, in its block, its environment and the files that
//! those name. A provider with roots of its own trusts no others, so it refuses ours unless they are added.

use std::collections::BTreeSet;
use std::env;

use serde_json::Value;

use super::content::{self, Form, ROOT_WORDS, SettingContent};
use super::inspection::{Setting, settings};
use super::{Decision, KnownProvider, ProviderInspection, Terms};
use crate::capture::tls::{self, Identity};
use crate::wire::value::name::{Words, words};

/// Other variables, and a resource's other arguments, are not looked into.
const TLS_WORDS: Words = Words("cert certificate crt key pem root ssl tls trust");
/// Go reads this one beside `SSL_CERT_FILE`, and not in its place.
const ADDED_ROOTS: &str = "SSL_CERT_DIR";

/// Each with the name that the user knows it by.
type Contents = Vec<(String, SettingContent)>;

impl ProviderInspection<'_> {
    /// `block` is the provider's block, as the provider gets it.
    pub fn decide(&self, block: &Value) -> Decision {
        let mut elsewhere = self.in_variables();
        elsewhere.extend(self.in_known_files());
        self.weigh(block, self.in_block(block, true), elsewhere)
    }

    /// A resource's arguments are stored, so they stay as they are, and its key is not used. Those
    /// with other names are data for the API, as a chart's values are.
    pub fn decide_for_resource(&self, arguments: &Value) -> Decision {
        let mut contents = self.in_block(arguments, false);
        contents.retain(|(name, _)| is_about_tls(name));
        let mut decision = self.weigh(arguments, contents, Vec::new());
        decision.terms.lacks_client_key |= !decision.terms.identities.is_empty();
        decision
    }

    /// What the block and the variables add to a kubeconfig.
    pub fn terms_of_block(&self, block: &Value) -> Terms {
        let own = self.in_block(block, false);
        let may_get_one = own.iter().any(|(_, own)| own.may_give_certificate);
        let mut terms = self.weigh(block, own, self.in_variables()).terms;
        terms.lacks_client_key |= may_get_one;
        terms
    }

    /// The settings that our CAs can be added to, each with its pointer and its text. One that only
    /// holds a certificate, and is not named as a root, may be meant for the API.
    pub fn root_settings(&self, block: &Value) -> Vec<(String, Form, String)> {
        let mut named = settings(block);
        named.retain(|setting| content::names_roots(&words(setting.name)));
        let found = named.into_iter().filter_map(|setting| {
            let (form, text) = content::resolve(setting.name, &setting.text, self.directory);
            let lacks_ours = content::certificates(&text).all(|own| !self.ours.contains(&own));
            (lacks_ours && content::is_extendable(&text)).then_some((setting.pointer, form, text))
        });
        found.collect()
    }

    /// Whether the file in `SSL_CERT_FILE` has our CA.
    pub fn has_bundle(&self) -> bool {
        let file = self.variable("SSL_CERT_FILE").unwrap_or_default();
        self.content("", &file, false).has_our_ca
    }

    fn weigh(&self, block: &Value, mut contents: Contents, elsewhere: Contents) -> Decision {
        let in_block = contents.len();
        contents.extend(elsewhere);
        let keys = Vec::from_iter(contents.iter().flat_map(|(_, own)| own.keys.clone()));
        let mut terms = Terms {
            skips_verification: self.skips_verification(block),
            ..Terms::default()
        };
        for (_, content) in &mut contents {
            // A certificate that nothing names as a root is the client's own, if there is a key for it.
            if !content.has_roots && content.client_certificates.is_empty() {
                match keys.is_empty() {
                    true => content.has_roots = content.certificates.is_some(),
                    false => (content.client_certificates).extend(content.certificates.clone()),
                }
            }
            for certificate in &content.client_certificates {
                let mut pairs = keys.iter().map(|key| format!("{key}\n{certificate}"));
                let pair = pairs.find(|pair| Identity::is_pair(pair, keys.len() == 1));
                terms.lacks_client_key |= pair.is_none();
                terms.identities.extend(pair);
            }
        }
        let may_get_one = contents.iter().any(|(_, own)| own.may_give_certificate);
        // Roots in the block go before those from elsewhere.
        if contents[..in_block].iter().any(|(_, own)| own.has_roots) {
            contents.truncate(in_block);
        }
        contents.retain(|(_, own)| own.has_roots);
        let extended = BTreeSet::from_iter(contents.iter().map(|(_, own)| self.extended(own)));
        let mut foreign = contents.iter().find(|(_, own)| !own.has_our_ca);
        // Which of two sets of roots is meant for which server, only the provider knows.
        if extended.len() > 1 {
            foreign = foreign.or(contents.first());
        }
        terms.roots = extended.into_iter().next().flatten();
        terms.lacks_client_key |= may_get_one && !terms.are_usual();
        Decision {
            objection: foreign.map(|(name, _)| format!(
                "it has roots of its own, from `{name}`, that tfwire cannot add to. To see inside, append tfwire's CA (`tfwire ca path`) to them, and pass the server's CA with --upstream-ca FILE."
            )),
            terms,
            servers: Vec::new(),
        }
    }

    /// The provider's own roots, if it is we who have added to them.
    fn extended(&self, content: &SettingContent) -> Option<String> {
        let all = content::certificates(content.certificates.as_ref()?);
        let (ours, own): (Vec<_>, Vec<_>) = all.partition(|root| self.ours.contains(root));
        self.ours
            .iter()
            .all(|ca| ours.contains(ca))
            .then(|| tls::to_pem(&own))
    }

    fn content(&self, name: &str, value: &str, reads_settings: bool) -> SettingContent {
        SettingContent::of(name, value, self.directory, self.ours, reads_settings)
    }

    fn in_block(&self, block: &Value, reads_settings: bool) -> Contents {
        let mut texts = settings(block);
        texts.retain(|own| block.pointer(&own.pointer).is_some_and(Value::is_string));
        let content = |own: &Setting| {
            let content = self.content(own.name, &own.text, reads_settings);
            (own.name.to_owned(), content)
        };
        texts.iter().map(content).collect()
    }

    fn in_variables(&self) -> Contents {
        let content_of = |name: &str, value: &str| {
            let content = (name != ADDED_ROOTS && is_about_tls(name))
                .then(|| self.content(name, value, false));
            content.filter(|own| !own.has_our_ca).unwrap_or_default()
        };
        let mut variables = self.variables_it_reads(|name, value| {
            let content = content_of(name, value);
            content.has_roots || content.certificates.is_some()
        });
        // Keys alone decide nothing, and are not worth reading a large program for.
        if !variables.is_empty() {
            variables.extend(self.variables_it_reads(|name, value| {
                let content = content_of(name, value);
                !content.keys.is_empty() && content.certificates.is_none()
            }));
        }
        let variables = variables.iter();
        (variables.map(|(name, value)| (name.clone(), content_of(name, value)))).collect()
    }

    fn in_known_files(&self) -> Contents {
        let known = KnownProvider::of(self.source);
        let is_overridden =
            (known.overriding_variable).is_some_and(|own| self.variable(own).is_some());
        let mut contents = Contents::new();
        for &place in known.settings_files.iter().filter(|_| !is_overridden) {
            let files = match place.strip_prefix('$') {
                Some(name) => {
                    Vec::from_iter(env::split_paths(&self.variable(name).unwrap_or_default()))
                }
                None => vec![place.into()],
            };
            for file in files {
                let content = self.content("", &file.to_string_lossy(), true);
                contents.push((place.trim_start_matches('$').to_owned(), content));
            }
        }
        contents
    }
}

fn is_about_tls(name: &str) -> bool {
    let is_telling = |word: &String| ROOT_WORDS.has(word) || TLS_WORDS.has(word);
    words(name).iter().any(is_telling)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use base64::prelude::{BASE64_STANDARD, Engine};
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
        let inspection = ProviderInspection {
            source: &format!("example.com/test/{name}"),
            program: &folder.path().join("program"),
            directory: folder.path(),
            variables: &variables,
            ours: &[b"ours"[..].into(), b"added"[..].into()],
        };
        let decision = inspection.decide(&block);
        match decision.objection {
            Some(why) => why.split('`').nth(1).unwrap().into(),
            None if decision.terms.lacks_client_key => "decrypted, with a certificate".into(),
            None if decision.terms.roots == Some(tls::to_pem(&[b"theirs"[..].into()])) => {
                "decrypted, by its roots".into()
            }
            None => "decrypted".into(),
        }
    }

    #[test]
    fn roots_in_a_block_are_found_by_name_or_by_value() {
        let theirs = certificate(b"theirs");
        let extended = |own: &str| [own, &certificate(b"ours"), &certificate(b"added")].concat();
        let exec = |command| json!({"ca": extended(&theirs), "exec": [{"command": command}]});
        for (block, expected) in [
            (exec("/usr/bin/aws"), "decrypted, by its roots"),
            (exec("tsh"), "decrypted, with a certificate"),
            (
                json!({"ca": extended(&theirs), "proxy_ca": extended(&certificate(b"other"))}),
                "ca",
            ),
            (json!({"client_certificate_path": "a.pfx"}), "decrypted"),
            (
                json!({"client_certificate_path": "a.pfx", "insecure": true}),
                "decrypted, with a certificate",
            ),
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
