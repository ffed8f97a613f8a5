//! Which names of fields, headers, parameters and variables promise a secret.

use std::sync::LazyLock;

use heck::ToSnakeCase;

/// A name that ends in one of these, separators and letter case aside, holds a secret.
const SECRET_ENDINGS: &str = "password passwd passphrase passcode secret token credential \
    credentials authorization apikey secretkey privatekey accesskey accountkey authkey clientkey \
    masterkey licensekey sharedkey signingkey encryptionkey subscriptionkey sessionkey adminkey \
    appkey applicationkey functionskey customerkey unsealkey keymaterial privatekeydata \
    clientkeydata privatekeypem secretstring secretbinary secrettext plaintext \
    connectionstring assertion kubeconfig passwords apikeys privatekeys unsealkeys accesstokens \
    bindpass dbpass adminpass rootpass jfrogartapi";
/// After such an ending, these say only in what form the secret comes.
const FORMS: &str = "confirmation confirm repeat value plain hash base64 b64 encoded wo";
/// These count only as a whole last word: `bypass` is no `pass`.
const SECRET_WORDS: &str = "pass pwd pin psk otp jwt auth";
/// A token that pages through a list or makes a call idempotent opens nothing.
const HARMLESS_TOKENS: &str = "next page paging pagination continuation continue start starting \
    skip sync change lock update creation idempotency request";
/// These hold a key if they hold something long; otherwise a column or a label.
const MAYBE_KEYS: &str = "primarykey secondarykey routingkey integrationkey servicekey sessionid";
const KEY_LENGTH: usize = 20;

/// Part of every name that the functions here accept, as a regular expression.
pub const HINTS: &str = "pass|pwd|pin|psk|otp|jwt|auth|secret|token|credential|key|plaintext|connection|assertion|kubeconfig|secure|sig|session|jfrog";

pub fn holds_secret(name: &str, value: &str) -> bool {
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
    is_telling
        || (value.len() >= KEY_LENGTH && ends_in(MAYBE_KEYS))
        // Vault's AppRole credential. Elsewhere a `secret_id` is a name.
        || (name == "secret_id" && value.len() == 36 && value.matches('-').count() == 4)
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
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    value.len() >= KEY_LENGTH
        && value
            .iter()
            .all(|b| b.is_ascii_alphanumeric() || b"+/=_-".contains(b))
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_uppercase)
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
