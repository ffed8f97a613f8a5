//! Tells Terraform and OpenTofu, under any name, from the programs that only start them.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::capture::interception::build_information;

/// Terraform is far larger than any version manager's launcher.
const SMALLEST: u64 = 30 << 20;
/// Each usual name, with the Go package that it is built from.
const PACKAGES: [(&str, &str); 2] = [
    ("terraform", "github.com/hashicorp/terraform"),
    ("tofu", "github.com/opentofu/opentofu/cmd/tofu"),
];

/// `terraform` or `tofu`, if it is the real program.
pub fn usual_name(program: &Path) -> Option<&'static str> {
    let program = std::fs::canonicalize(program).ok()?;
    if program.metadata().ok()?.len() < SMALLEST {
        return None;
    }
    let own = program.file_name()?.to_string_lossy();
    let built = built_from(&program);
    let package = built.split_once("path\t");
    let package = package.and_then(|(_, rest)| rest.lines().next());
    let by_package = PACKAGES.iter().find(|(_, known)| package == Some(known));
    // A fork has another package, and a build with Go 1.17 or older names none there.
    let is_named = |name: &str| own == name || package.is_none() && own.contains(name);
    let found = by_package.or_else(|| PACKAGES.iter().find(|(name, _)| is_named(name)));
    found.map(|(name, _)| *name)
}

/// Whether a program that goes by Terraform's name only starts it, and may change its environment.
pub fn is_launcher(program: &Path) -> bool {
    usual_name(program).is_none()
}

/// Such as `0.13.7`. Only a program that may be so old is asked: Terraform 1.1 dropped `panicwrap`.
pub fn version_before_one(program: &Path) -> Option<String> {
    let built = built_from(program);
    if built.contains("path\t") && !built.contains("/panicwrap\t") {
        return None;
    }
    let mut command = Command::new(std::path::absolute(program).ok()?);
    // In a working folder, an old version would look at the providers too.
    command.arg("version").current_dir("/").stdin(Stdio::null());
    let output = command.env_clear().env("CHECKPOINT_DISABLE", "1").output();
    let text = String::from_utf8(output.ok()?.stdout).ok()?;
    let version = text.lines().next()?.strip_prefix("Terraform v")?;
    version.starts_with("0.").then(|| version.to_owned())
}

fn built_from(program: &Path) -> String {
    String::from_utf8_lossy(&build_information(program).unwrap_or_default()).into_owned()
}
