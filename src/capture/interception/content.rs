//! What one setting gives a provider for TLS: roots, a client certificate or a key.
//!
//! A setting counts by its value as well as its name, so a provider need not be known.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::capture::tls::{self, expand_home};
use crate::wire::pattern::pattern;
use crate::wire::value::name::{Words, words};

/// In the singular. A thumbprint pins the server's own certificate.
pub const ROOT_WORDS: Words =
    Words("authority ca cabundle cacert cacrt cafile capath rootca thumbprint truststore");
/// Credential plugins that give a token. Another might give a certificate, whose key we lack.
const TOKEN_PLUGINS: Words =
    Words("aws aws-iam-authenticator doctl gke-gcloud-auth-plugin kubelogin oci");
const LARGEST_FILE: u64 = 4 << 20;

/// `key: value` or `key = value`, in YAML, JSON, TOML or an INI file.
static SETTING: LazyLock<Regex> =
    pattern!(r#"([A-Za-z][\w-]*)"?[ \t]*[:=][ \t]*["']?([^\s"',{}\[]+)"#);

/// How a setting gives its text.
pub enum Form {
    Text,
    Base64,
    File(PathBuf),
    Folder(PathBuf),
}

#[derive(Default)]
pub struct SettingContent {
    /// Its own text, if that has a certificate.
    pub certificates: Option<String>,
    /// By its name, or by a key in the file that it names.
    pub has_roots: bool,
    pub has_our_ca: bool,
    /// These two are PEM, and may be from that file too.
    pub client_certificates: Vec<String>,
    pub keys: Vec<String>,
    /// It leads to a client certificate that cannot be read here, as a PKCS #12 file or a plugin may.
    pub may_give_certificate: bool,
}

impl SettingContent {
    /// `value` may be PEM, base64 of that, or a path to either or to a file of settings.
    pub fn of(
        name: &str,
        value: &str,
        folder: &Path,
        ours: &[CertificateDer],
        reads_settings: bool,
    ) -> Self {
        let (form, text) = resolve(name, value, folder);
        let name = words(name);
        let has = |list: Words| name.iter().any(|word| list.has(word));
        let has_certificate = text.contains("-----BEGIN CERTIFICATE-----");
        let has_our_ca = certificates(&text).any(|own| ours.first() == Some(&own));
        let has_roots = has_our_ca || names_roots(&name);
        let is_clients = !has_roots && has(Words("client"));
        let text_if = |condition: bool| condition.then(|| text.clone());
        let mut content = Self {
            certificates: text_if(has_certificate),
            has_roots,
            has_our_ca,
            client_certificates: Vec::from_iter(text_if(has_certificate && is_clients)),
            keys: Vec::from_iter(text_if(has_key(&text))),
            may_give_certificate: name == ["command"] && !gives_only_tokens(value)
                || has(Words("p12 pfx pkcs12"))
                || is_clients && has(Words("cert certificate")) && !text.contains("-----BEGIN"),
        };
        if reads_settings && !has_certificate {
            let folder = match &form {
                Form::File(path) => path.parent().unwrap_or(folder),
                _ => folder,
            };
            for setting in SETTING.captures_iter(&text) {
                let inner = Self::of(&setting[1], &setting[2], folder, ours, false);
                content.has_roots |= inner.has_roots;
                content.has_our_ca |= inner.has_our_ca;
                content.may_give_certificate |= inner.may_give_certificate;
                (content.client_certificates).extend(inner.client_certificates);
                content.keys.extend(inner.keys);
            }
        }
        content
    }
}

pub fn gives_only_tokens(plugin: &str) -> bool {
    TOKEN_PLUGINS.has(plugin.rsplit('/').next().unwrap_or(plugin))
}

pub fn certificates(text: &str) -> impl Iterator<Item = CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(text.as_bytes()).flatten()
}

fn has_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

pub fn resolve(name: &str, value: &str, folder: &Path) -> (Form, String) {
    let path = folder.join(expand_home(value.as_ref()));
    if let Some(text) = read_small(&path) {
        return (Form::File(path), text);
    }
    if let Some(text) = names_roots(&words(name))
        .then(|| read_folder(&path))
        .flatten()
    {
        return (Form::Folder(path), text);
    }
    let decoded = BASE64_STANDARD.decode(value.trim()).ok();
    match decoded.and_then(|bytes| String::from_utf8(bytes).ok()) {
        Some(text) => (Form::Base64, text),
        None => (Form::Text, value.into()),
    }
}

/// Whether the text has roots that may be copied, which it has not beside a key.
pub fn is_extendable(text: &str) -> bool {
    !has_key(text) && tls::parse_certificates(text, "").is_ok()
}

/// The text of a file or a folder, if it is extendable.
pub fn extendable_roots(path: &Path) -> Option<String> {
    let text = read_small(path).or_else(|| read_folder(path));
    text.filter(|text| is_extendable(text))
}

/// Microsoft's "authority host" is where to log in.
pub fn names_roots(name: &[String]) -> bool {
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
    is_small.then(|| tls::read_pem(path).ok())?
}

/// Only one with nothing but certificates. Providers differ in what they make of other files.
fn read_folder(path: &Path) -> Option<String> {
    let texts = path.read_dir().ok()?.map(|entry| {
        let text = read_small(&entry.ok()?.path());
        Some(text.filter(|text| is_extendable(text))? + "\n")
    });
    texts.collect()
}
