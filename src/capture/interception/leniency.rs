//! Finds a setting with which a provider accepts any certificate.
//!
//! A wrong guess is cheap. The provider is shown a certificate that it does not trust, so if it
//! verifies after all, it refuses that as it would have refused the server's.

use serde_json::Value;

use super::ProviderInspection;
use super::inspection::settings;
use crate::wire::value::name::{Words, words};

const LENIENT: Words = Words("insecure unverified untrusted selfsigned signed");
const NEGATIONS: Words = Words("disable ignore no skip");
const CHECKS: Words = Words("check validate validation verification verify");
const SUBJECTS: Words = Words("cert certificate ssl tls");

impl ProviderInspection<'_> {
    pub fn skips_verification(&self, block: &Value) -> bool {
        let mut own = settings(block).into_iter();
        own.any(|setting| is_lenient(setting.name, &setting.text))
            || !self.variables_it_reads(is_lenient).is_empty()
    }
}

fn is_lenient(name: &str, value: &str) -> bool {
    let name = words(name);
    let has = |list: Words| name.iter().any(|word| list.has(word));
    // Not `skip_region_validation`.
    let is_a_check = has(CHECKS) && has(SUBJECTS) || has(Words("verify sslverify"));
    if Words("1 t true yes").has(value) {
        has(LENIENT) || has(NEGATIONS) && (is_a_check || has(SUBJECTS))
    } else {
        Words("0 f false no").has(value) && is_a_check && !has(NEGATIONS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_told_by_its_words_and_its_value() {
        for name in Words(
            "insecure skip_tls_verify allow_unverified_ssl pm_tls_insecure insecureSkipVerify \
             validate_certs_disable ignore_ssl allow_self_signed_cert VAULT_SKIP_VERIFY",
        )
        .iter()
        {
            assert!(
                is_lenient(name, "true") && !is_lenient(name, "false"),
                "{name}"
            );
        }
        for name in Words("verify_ssl sslverify ssl_verify validate_certs verify").iter() {
            assert!(is_lenient(name, "0") && !is_lenient(name, "1"), "{name}");
        }
        for name in Words("skip_region_validation skip_child_token use_ssl").iter() {
            assert!(
                !is_lenient(name, "true") && !is_lenient(name, "false"),
                "{name}"
            );
        }
    }
}
