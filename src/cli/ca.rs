use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crate::capture::tls::{self, Authority};

/// Show where the CA certificate is, or how to trust it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire ca trust
  curl --cacert \"$(tfwire ca path)\" --proxy http://127.0.0.1:8080 https://api.example.com/")]
pub struct Args {
    #[command(subcommand)]
    question: Question,

    /// Where the CA lives [default: tfwire in your data folder]
    #[arg(long, value_name = "DIR", global = true)]
    ca_dir: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Question {
    /// Print the certificate's path, creating the CA if there is none
    Path,
    /// Print how to trust the certificate on this system; changes nothing
    Trust,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let folder = args.ca_dir.map_or_else(tls::default_folder, Ok)?;
    Authority::open(&folder)?;
    let path = std::path::absolute(folder.join(tls::CERTIFICATE_FILE))?
        .display()
        .to_string();
    let answer = match args.question {
        Question::Path => path,
        Question::Trust => trust_guide(&path)?,
    };
    writeln!(io::stdout(), "{answer}")?;
    Ok(ExitCode::SUCCESS)
}

fn trust_guide(path: &str) -> anyhow::Result<String> {
    let quoted = shlex::try_quote(path)?;
    let system = if cfg!(target_os = "macos") {
        format!(
            "Providers built with Go before 1.27 ask only the keychain:

  security add-trusted-cert -r trustRoot -p ssl -k ~/Library/Keychains/login.keychain-db {quoted}

To undo: security remove-trusted-cert {quoted}"
        )
    } else if cfg!(windows) {
        format!(
            "Providers built with Go before 1.27 ask only the certificate store:

  certutil -user -addstore Root \"{path}\"

To undo: certmgr.msc, Trusted Root Certification Authorities, delete \"tfwire CA\"."
        )
    } else {
        format!(
            "Nothing needs installing for `tfwire run`, or with the variables that `tfwire listen` prints.
For a program that ignores them:

  Debian, Ubuntu:  sudo cp {quoted} /usr/local/share/ca-certificates/tfwire.crt && sudo update-ca-certificates
  Fedora, Arch:    sudo trust anchor {quoted}"
        )
    };
    Ok(format!(
        "The CA certificate is {path}

{system}

A provider with a CA setting of its own (ca_cert_file, cluster_ca_certificate, custom_ca_bundle)
trusts nothing else: append the certificate to that file or value.

Whoever can read the key beside it can pose as any site to a system that trusts it."
    ))
}
