//! CA files that are named in a tool's own settings, and that our variables would override.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::trust::TrustLookup;
use crate::capture::tls::expand_home;

/// `http.sslCAInfo`, for every URL, as git reads it in the working directory.
pub fn git_files() -> Vec<PathBuf> {
    let mut git = Command::new("git");
    git.args(["config", "--path", "--null", "--get-regexp"])
        .arg(r"^http\.(.*\.)?sslcainfo$");
    let listing = git.stdin(Stdio::null()).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .split('\0')
        .filter_map(|entry| Some(entry.split_once('\n')?.1.into()))
        .collect()
}

/// `ca_bundle` of every AWS profile, since a provider block may choose any.
pub fn aws_files(inherited: TrustLookup) -> Vec<PathBuf> {
    let home = dirs::home_dir().unwrap_or_default();
    let settings = [
        ("AWS_CONFIG_FILE", ".aws/config"),
        ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
    ];
    let mut files = Vec::new();
    for (variable, default) in settings {
        let path = inherited(variable).map_or_else(|| home.join(default), PathBuf::from);
        let bytes = fs::read(expand_home(&path)).unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        files.extend(ca_bundles(&text).map(|file| expand_home(file.as_ref())));
    }
    files
}

fn ca_bundles(settings: &str) -> impl Iterator<Item = &str> {
    settings.lines().filter_map(|line| {
        let (key, value) = line.split_once(['=', ':'])?;
        let comments = [" #", " ;", "\t#", "\t;"].into_iter();
        let end = comments.filter_map(|start| value.find(start)).min();
        let value = value[..end.unwrap_or(value.len())].trim();
        let is_bundle = key.trim().eq_ignore_ascii_case("ca_bundle");
        is_bundle.then(|| value.trim_matches(['"', '\'']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_is_found_in_any_profile_but_not_in_a_comment() {
        let settings = "[default]\r\nCA_Bundle = /a b.pem # ours\r\n# ca_bundle = /old\r\n[profile x]\r\nca_bundle=\"C:\\c.pem\"\r\n";
        assert_eq!(
            Vec::from_iter(ca_bundles(settings)),
            ["/a b.pem", "C:\\c.pem"]
        );
    }
}
