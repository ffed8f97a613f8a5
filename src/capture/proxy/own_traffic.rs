//! Terraform's own traffic, whose bodies are not kept: provider downloads are large, and a state
//! holds every secret that Terraform knows.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::model::exchange::{Headers, Url};

/// How far into a body a state's first fields may be, after a multipart or API envelope.
const ENVELOPE: usize = 2048;

/// Whether the URL alone says so.
pub fn is_own_url(url: &Url) -> bool {
    let path = url.path();
    let file = path.rsplit('/').next().unwrap_or_default();
    let state_file = file.ends_with(".tfstate") || file.ends_with(".tfstate.backup");
    // HCP Terraform's API; the outputs and the download links are as secret as the state.
    let state_api = path.contains("/api/") && path.contains("state-version");
    state_file || state_api || is_provider_archive(file)
}

/// Whether a response is a provider behind a redirect, as GitHub serves them.
pub fn is_download(headers: &Headers) -> bool {
    headers
        .get("content-disposition")
        .is_some_and(is_provider_archive)
}

fn is_provider_archive(name: &str) -> bool {
    name.contains(".zip") && name.contains("terraform-provider-")
}

/// Whether the content is a state, whatever backend carries it.
pub fn is_state(content: &[u8]) -> bool {
    // The last two are base64 of `{\n  "version": 4,\n  "ter` and `{"version":4,"terraform_`, as in Consul.
    const MARKS: [&str; 6] = [
        "lineage",
        "serial",
        "terraform_version",
        "resources",
        "ewogICJ2ZXJzaW9uIjogNCwKICAidGVy",
        "eyJ2ZXJzaW9uIjo0LCJ0ZXJyYWZvcm1f",
    ];
    static FINDERS: LazyLock<[Finder; 6]> = LazyLock::new(|| MARKS.map(Finder::new));

    let [lineage, serial, version, resources, indented, compact] = &*FINDERS;
    let start = content.get(..ENVELOPE).unwrap_or(content);
    let has = |mark: &Finder| mark.find(start).is_some();
    has(lineage) && has(serial) && (has(version) || has(resources)) || has(indented) || has(compact)
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    #[test]
    fn states_are_recognised_plain_and_in_base64() {
        let state = serde_json::json!({
            "version": 4, "terraform_version": "1.15.5", "serial": 3, "lineage": "x", "outputs": {}
        });
        for text in [format!("{state}"), format!("{state:#}")] {
            assert!(is_state(text.as_bytes()));
            assert!(is_state(
                format!(r#"[{{"Value":"{}"}}]"#, BASE64_STANDARD.encode(text)).as_bytes()
            ));
        }
        assert!(!is_state(
            br#"{"name":"workspace","terraform_version":"1.15.5"}"#
        ));
    }

    #[test]
    fn only_terraform_files_are_its_own() {
        let own = |url: &str| is_own_url(&url.into());
        assert!(own("https://b.test/env/prod.tfstate?x-id=GetObject"));
        assert!(own(
            "https://r.test/terraform-provider-aws_6.0.0_linux_amd64.zip"
        ));
        assert!(own(
            "https://t.test/api/v2/workspaces/ws-1/current-state-version"
        ));
        assert!(!own("https://b.test/lambda.zip"));
        assert!(!own("https://g.test/repos/me/terraform-provider-x"));
    }
}
