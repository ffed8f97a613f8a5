//! Whether a client that has no roots of its own will trust our CA on this system.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use object::{Object, ObjectSection, ReadCache};
use serde::{Deserialize, Serialize};

/// The first release of Go that reads `SSL_CERT_FILE` on macOS and Windows is 1.27.
const FIRST_PORTABLE_GO: u32 = 27;
const ADVICE: &str = "To see inside, have the system trust it: `tfwire ca trust`.";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Platform {
    /// Programs ask the system to verify a certificate, as on macOS and Windows.
    pub has_own_verifier: bool,
    /// The system trusts our CA without any variable.
    pub is_ca_installed: bool,
}

/// What a program was built with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    /// With the 26 of `go1.26.4`, or 0 for one so old that it does not say.
    Go(u32),
    Other,
}

impl Platform {
    pub fn here(is_ca_installed: bool) -> Self {
        Self {
            has_own_verifier: cfg!(any(target_os = "macos", windows)),
            is_ca_installed,
        }
    }

    /// Why a provider may refuse our certificate. `has_bundle` says that its `SSL_CERT_FILE` has our CA.
    pub fn objection_to_provider(self, runtime: Runtime, has_bundle: bool) -> Option<String> {
        let why = match runtime {
            _ if self.is_ca_installed => return None,
            Runtime::Other => "it is not a Go program, so it may not read SSL_CERT_FILE",
            Runtime::Go(minor) if self.has_own_verifier && minor < FIRST_PORTABLE_GO => {
                "on this system it does not read SSL_CERT_FILE"
            }
            Runtime::Go(_) if !has_bundle => "its launcher changed SSL_CERT_FILE",
            Runtime::Go(_) => return None,
        };
        Some(format!("{why}, which has tfwire's CA. {ADVICE}"))
    }

    /// Why the clients that the tap did not start are all tunnelled. On Linux they read the variables,
    /// and one that must not be decrypted is told by its process.
    pub fn objection_to_untapped(
        self,
        reads_certificates: impl FnOnce() -> bool,
    ) -> Option<String> {
        if !self.has_own_verifier {
            return None;
        }
        if !self.is_ca_installed {
            return Some(format!("this system does not trust tfwire's CA. {ADVICE}"));
        }
        reads_certificates().then(|| {
            "a configuration in this folder reads a server's certificate, and would get tfwire's.".into()
        })
    }
}

impl Runtime {
    pub fn of(program: &Path) -> Self {
        match build_information(program) {
            Some(information) => Self::Go(go_minor(&information).unwrap_or(0)),
            None => Self::Other,
        }
    }
}

/// What a Go program says of how it was built, which for an old one is nothing.
pub fn build_information(program: &Path) -> Option<Vec<u8>> {
    let file = ReadCache::new(File::open(program).ok()?);
    let program = object::File::parse(&file).ok()?;
    let section = |name| program.section_by_name(name);
    match section(".go.buildinfo").or_else(|| section("__go_buildinfo")) {
        Some(information) => information.data().ok().map(Vec::from),
        None => section(".gopclntab").map(|_| Vec::new()),
    }
}

/// The part of a program that has its strings, or else the whole file. A provider may be a gigabyte.
pub fn constants(program: &Path) -> io::Result<impl Read> {
    let cache = ReadCache::new(File::open(program)?);
    let range = object::File::parse(&cache)
        .ok()
        .and_then(|program| program.section_by_name(".rodata")?.file_range());
    let (start, length) = range.unwrap_or((0, u64::MAX));
    let mut file = cache.into_inner();
    file.seek(SeekFrom::Start(start))?;
    Ok(file.take(length))
}

/// From Go 1.18 on, the version follows a header of 32 bytes and its own length.
fn go_minor(build_info: &[u8]) -> Option<u32> {
    let digits = build_info.get(33..)?.strip_prefix(b"go1.")?;
    let count = digits.iter().take_while(|c| c.is_ascii_digit()).count();
    std::str::from_utf8(&digits[..count]).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn platform(has_own_verifier: bool, is_ca_installed: bool) -> Platform {
        Platform {
            has_own_verifier,
            is_ca_installed,
        }
    }

    #[test]
    fn a_provider_is_decrypted_only_where_it_will_find_the_ca() {
        use Runtime::{Go, Other};
        let (linux, macos) = (false, true);
        for (system, is_installed, runtime, has_bundle, is_decrypted) in [
            (linux, false, Go(0), true, true),
            (linux, false, Go(26), false, false),
            (linux, false, Other, true, false),
            (linux, true, Other, false, true),
            (macos, false, Go(26), true, false),
            (macos, false, Go(27), true, true),
            (macos, false, Go(27), false, false),
            (macos, true, Go(26), true, true),
        ] {
            let objection =
                platform(system, is_installed).objection_to_provider(runtime, has_bundle);
            assert_eq!(
                objection.is_none(),
                is_decrypted,
                "{system} {runtime:?} {objection:?}"
            );
        }
    }

    #[test]
    fn other_clients_on_macos_and_windows_need_the_ca_installed_and_no_reader_of_certificates() {
        let objection = |system, is_installed, reads: bool| {
            platform(system, is_installed).objection_to_untapped(|| reads)
        };
        assert_eq!(objection(false, false, true), None);
        assert_eq!(objection(true, true, false), None);
        assert!(
            objection(true, false, false)
                .unwrap()
                .contains("tfwire ca trust")
        );
        assert!(
            objection(true, true, true)
                .unwrap()
                .contains("would get tfwire's")
        );
    }

    #[test]
    fn the_version_of_go_is_read_from_its_build_information() {
        let info = |version: &str| [&[0; 32][..], &[8], version.as_bytes()].concat();
        assert_eq!(go_minor(&info("go1.26.4")), Some(26));
        assert_eq!(go_minor(&info("go1.27rc1")), Some(27));
        assert_eq!(go_minor(&[0; 32]), None);
        assert_eq!(
            Runtime::of(&std::env::current_exe().unwrap()),
            Runtime::Other
        );
    }
}
