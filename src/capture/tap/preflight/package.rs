//! An installed provider package: its checksum and its program.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use aws_lc_rs::digest;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Locked;

pub fn verified_executable(data_dir: &Path, provider: &Locked) -> anyhow::Result<PathBuf> {
    let package = (data_dir.join("providers").join(&provider.source))
        .join(&provider.version)
        .join(platform());
    let executable = executable(&package, provider.type_name()).context("it is not installed")?;
    // Terraform accepts any package for an entry without hashes.
    if !provider.hashes.is_empty() {
        let hash = hash(&package).context("cannot read its package")?;
        ensure!(
            provider.hashes.contains(&hash),
            "its checksum is not in the lock file"
        );
    }
    Ok(std::path::absolute(executable)?)
}

/// As Go names it.
fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{system}_{architecture}")
}

pub fn executable(package: &Path, type_name: &str) -> Option<PathBuf> {
    let prefix = format!("terraform-provider-{type_name}");
    let entries = fs::read_dir(package).ok()?.flatten();
    let programs = entries.filter(|entry| {
        let name = entry.file_name();
        let rest = name.as_bytes().strip_prefix(prefix.as_bytes());
        matches!(rest, Some([] | [b'_' | b'.', ..])) && !entry.path().is_dir()
    });
    programs.map(|entry| entry.path()).min()
}

/// Go's `h1:` directory hash: the SHA-256 of what `sha256sum` prints for the sorted files.
fn hash(package: &Path) -> anyhow::Result<String> {
    let package = package.canonicalize()?;
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&package) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.push(entry.path().strip_prefix(&package)?.as_os_str().to_owned());
        }
    }
    files.sort();
    let mut listing = digest::Context::new(&digest::SHA256);
    for name in files {
        for byte in hash_file(&package.join(&name))?.as_ref() {
            listing.update(format!("{byte:02x}").as_bytes());
        }
        listing.update(&[b"  ", name.as_bytes(), b"\n"].concat());
    }
    Ok(format!("h1:{}", STANDARD.encode(listing.finish())))
}

fn hash_file(path: &Path) -> io::Result<digest::Digest> {
    let mut file = File::open(path)?;
    let mut content = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 256 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(content.finish()),
            size => content.update(&buffer[..size]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `sha256sum` and `openssl dgst` over the files below.
    const HASH: &str = "h1:i3oOF2xzcZlmfgRGTYwCoopCHBcYzftpoKxQ3XpA4N8=";

    fn verify(program: &str, hashes: &[&str]) -> anyhow::Result<PathBuf> {
        let data_dir = tempfile::tempdir().unwrap();
        let package = data_dir
            .path()
            .join("providers/r.test/acme/pet/1.0.0")
            .join(platform());
        fs::create_dir_all(package.join("docs")).unwrap();
        fs::write(package.join("docs/a"), "a").unwrap();
        fs::write(package.join("docs.txt"), "b").unwrap();
        fs::write(package.join("terraform-provider-pet-shop"), "c").unwrap();
        fs::write(package.join("terraform-provider-pet_v1.0.0"), program).unwrap();
        let provider = Locked {
            source: "r.test/acme/pet".into(),
            version: "1.0.0".into(),
            hashes: hashes.iter().map(|hash| hash.to_string()).collect(),
        };
        verified_executable(data_dir.path(), &provider)
    }

    #[test]
    fn package_with_a_locked_hash_gives_its_program() {
        let program = verify("d", &["zh:00", HASH]).unwrap();
        assert!(program.ends_with("terraform-provider-pet_v1.0.0"));
    }

    #[test]
    fn altered_package_is_refused() {
        let error = verify("altered", &[HASH]).unwrap_err();
        assert_eq!(error.to_string(), "its checksum is not in the lock file");
        assert!(verify("d", &["zh:00"]).is_err());
    }
}
