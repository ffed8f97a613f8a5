//! Which names of fields, headers, parameters and variables promise a secret.

use std::sync::LazyLock;

use heck::ToSnakeCase;

use super::looks::{self, KEY_LENGTH};
use super::secrets::MaskScope;

/// A name that ends in one of these, separators and letter case aside, holds a secret.
const SECRET_ENDINGS: &str = "password passwd passphrase passcode secret token credential \
    credentials authorization apikey secretkey privatekey accesskey accountkey authkey clientkey \
    masterkey licensekey sharedkey signingkey encryptionkey subscriptionkey sessionkey adminkey \
    appkey applicationkey functionskey customerkey unsealkey keymaterial privatekeydata \
    clientkeydata privatekeypem secretstring secretbinary secrettext plaintext \
    connectionstring assertion kubeconfig passwords apikeys privatekeys unsealkeys accesstokens \
    bindpass dbpass adminpass rootpass jfrogartapi codeverifier recoverykeys secretkeybase";
/// After such an ending, these say only in what form the secret comes.
const FORMS: &str = "confirmation confirm repeat value plain hash base64 b64 encoded wo";
/// These count only as a whole last word: `bypass` is no `pass`.
const SECRET_WORDS: &str = "pass pwd pin psk otp jwt auth";
/// A token that pages through a list or makes a call idempotent opens nothing.
const HARMLESS_TOKENS: &str = "next page paging pagination continuation continue start starting \
    skip sync change lock update creation idempotency request";
/// These hold a key if they hold something long; otherwise a column or a label.
const MAYBE_KEYS: &str = "primarykey secondarykey routingkey integrationkey servicekey sessionid";
/// After a telling name, these say only which of several secrets it is: `DB_PASSWORD_PROD`.
const VARIANTS: &str = "prod production dev development staging stage test qa uat live old new \
    current previous primary secondary ro rw blue green";
/// Under a name that ends in one of these, a value describes something and opens nothing.
const DESCRIPTIONS: &str = "account address arn audience bucket cluster database date db dbname \
    domain driver email endpoint engine env environment file host hostname id identifier ids issuer \
    kind location login method mode mount name names namespace owner path policy port project \
    protocol ref region role schema scheme scope server stage status team time type uri url user \
    username version zone";
/// A name with one of these words in it holds something random that is not secret.
const IDENTIFIERS: &str = "accessor by certificate cert checksum crc32c cursor digest etag \
    fingerprint guid hash kid marker md5 modulus n nonce prefix pub public revision serial sha sha1 \
    sha256 sha512 thumbprint uid uuid x5c x5t";
/// A random `key` of these kinds finds or verifies something.
const HARMLESS_KEYS: &str = "cache dedup foreign group hash host idempotency item kms object \
    partition primary project range resource row s3 site sort ssh tag websocket";
/// Values that choose a behaviour, as in Cognito's `"AccessToken": "minutes"`.
const SETTINGS: &str = "seconds minutes hours days none required optional enabled disabled";

/// Part of every name that the functions here accept, as a regular expression.
pub const HINTS: &str = "pass|pwd|pin|psk|otp|jwt|auth|secret|token|credential|key|plaintext|connection|assertion|kubeconfig|secure|sig|session|jfrog|code|hook|identified by";

pub fn holds_secret(name: &str, value: &str) -> bool {
    if is_telling(name, value) {
        // API Gateway's `authorization = "AWS_IAM"` names a method.
        let is_method = || {
            let squeezed = squeezed(name);
            (squeezed.ends_with("authorization") || squeezed.ends_with("auth"))
                && looks::is_word(value.as_bytes())
        };
        return value.is_empty() || !(is_listed(SETTINGS, value) || is_method());
    }
    if value.is_empty() {
        return false;
    }
    let words = words(name);
    let Some((last, before)) = words.split_last() else {
        return false;
    };
    let bytes = value.as_bytes();
    match (&**last, before) {
        // Vault's AppRole and Consul's ACL token. Elsewhere a secret's id is a name.
        ("id", [secret]) if secret == "secret" => looks::is_uuid(bytes) && name != "SecretId",
        // OAuth's, or an Azure function's. An error's code is made of words.
        ("code", []) => looks::has_random_part(bytes) && !value.contains(char::is_whitespace),
        ("code", [.., kind]) => {
            is_listed("auth authorization device", kind) && looks::has_random_part(bytes)
        }
        ("key", [.., kind]) => {
            looks::is_random(bytes)
                && !looks::is_uuid(bytes)
                && !is_listed(HARMLESS_KEYS, kind)
                && !identifies(name)
        }
        _ if is_listed(VARIANTS, last) || last.bytes().all(|byte| byte.is_ascii_digit()) => {
            !looks::is_word(bytes) && is_telling(&before.join("_"), value)
        }
        // `API_TOKEN_BILLING`, but not `password_policy`.
        _ => {
            let is_secret_word = |word: &String| is_listed("password passwd secret token", word);
            before.iter().any(is_secret_word) && looks::is_random(bytes) && !identifies(name)
        }
    }
}

/// Whether a name that is given as a value, as in `"name": "DB_PASSWORD"`, promises a secret.
pub fn labels_secret(name: &str) -> bool {
    is_telling(name, "")
        || name
            .rsplit_once('_')
            .is_some_and(|(stem, last)| is_listed(VARIANTS, last) && is_telling(stem, ""))
}

/// A password may be a word. A token that is one is a stand-in, and means something else elsewhere.
pub fn reach_under(name: &str, value: &[u8]) -> MaskScope {
    if looks::is_word(value) && !squeezed(name).contains("pass") {
        MaskScope::Nowhere
    } else {
        MaskScope::Everywhere
    }
}

/// Whether a part of a secret document only stands beside the secret, as its host or user does.
pub fn describes(name: &str, value: &[u8]) -> bool {
    is_description(name)
        && !holds_secret(name, &String::from_utf8_lossy(value))
        && (looks::is_uuid(value) || looks::random_words(value).next().is_none())
}

/// Whether a random value under this name is an id, a digest, a cursor or a public key.
pub fn identifies(name: &str) -> bool {
    is_description(name)
        || words(name).iter().any(|word| is_listed(IDENTIFIERS, word))
        || (squeezed(name).ends_with("token") && !is_telling(name, ""))
}

pub fn holds_webhook(name: &str) -> bool {
    let squeezed = squeezed(name);
    let stem = squeezed
        .strip_suffix("url")
        .or(squeezed.strip_suffix("uri"));
    stem.unwrap_or(&squeezed).ends_with("hook")
}

/// Whether a part of a path or an operation's name says that the call is about credentials.
pub fn is_about_credentials(name: &str) -> bool {
    const NOUNS: &str = "apikey apikeys credential credentials creds init key keys login password \
        passwords rekey secret secrets token tokens";
    words(name)
        .last()
        .is_some_and(|last| is_listed(NOUNS, last))
}

fn is_description(name: &str) -> bool {
    let words = words(name);
    words
        .last()
        .is_some_and(|last| is_listed(DESCRIPTIONS, last))
}

fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').map(str::to_owned).collect()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|other| other.eq_ignore_ascii_case(word))
}

fn is_telling(name: &str, value: &str) -> bool {
    let squeezed = squeezed(name);
    let squeezed = stem(&squeezed);
    let ends_in = |endings: &str| endings.split(' ').any(|end| squeezed.ends_with(end));
    if let Some(before) = squeezed.strip_suffix("token") {
        // In this spelling it is AWS's idempotency token; Vault's `client_token` is a credential.
        let is_idempotency = name.eq_ignore_ascii_case("clientToken");
        return !is_idempotency && !HARMLESS_TOKENS.split(' ').any(|w| before.ends_with(w));
    }
    let is_telling = has_secret_ending(squeezed);
    if !is_telling && ends_in(SECRET_WORDS) {
        let snake = name.to_snake_case();
        let last = snake.rsplit('_').next().unwrap_or_default();
        // `auth` also names a method, as in `"auth": "ldap"`.
        let is_long_enough = last != "auth" || value.len() >= 12;
        return SECRET_WORDS.split(' ').any(|word| word == last) && is_long_enough;
    }
    is_telling || (value.len() >= KEY_LENGTH && ends_in(MAYBE_KEYS))
}

/// `password` of `password2` and `passwordconfirmation`.
fn stem(squeezed: &str) -> &str {
    let formless = FORMS.split(' ').find_map(|end| squeezed.strip_suffix(end));
    let stem = formless.unwrap_or(squeezed.trim_end_matches(['1', '2']));
    if stem != squeezed && has_secret_ending(stem) {
        stem
    } else {
        squeezed
    }
}

fn has_secret_ending(squeezed: &str) -> bool {
    static ENDINGS: LazyLock<Vec<&str>> = LazyLock::new(|| SECRET_ENDINGS.split(' ').collect());
    let last = squeezed.as_bytes().last();
    ENDINGS
        .iter()
        .any(|end| end.as_bytes().last() == last && squeezed.ends_with(end))
}

/// Whether an argument such as `--password` makes the next one a secret.
pub fn is_secret_option(argument: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_lowercase() || b == b'-');
    let name = argument.strip_prefix("--");
    name.is_some_and(|name| is_name(name) && !name.starts_with("no-") && holds_secret(name, ""))
}

/// Among `credentials`, a long random word is one, whatever it is called.
pub fn is_credential_under(parent: &str, value: &[u8]) -> bool {
    looks::is_random(value)
        && !looks::is_uuid(value)
        && squeezed(parent)
            .trim_end_matches('s')
            .ends_with("credential")
}

/// A number is a secret only under these: `"token": 3` counts something.
pub fn holds_secret_number(name: &str) -> bool {
    let squeezed = squeezed(name);
    ["password", "passcode"]
        .iter()
        .any(|end| squeezed.ends_with(end))
        || squeezed == "pin"
}

/// A signature is a credential for one request, and is not seen again.
pub fn holds_signature(name: &str) -> bool {
    let squeezed = squeezed(name);
    squeezed == "sig" || squeezed.ends_with("signature")
}

/// In a URL, a bare `key` is Google's API key.
pub fn holds_secret_in_query(name: &str, value: &str) -> bool {
    holds_secret(name, value) || (name == "key" && value.len() >= KEY_LENGTH)
}

/// A name's letters and digits, in lower case.
pub fn squeezed(name: &str) -> String {
    let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
    letters
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect()
}
