//! What a wrapped program gets beside the user's own environment: the tap, the proxy, both or neither.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, ensure};
use serde_json::{Map, Value};

use super::host::{self, Offer};
use super::link::{HubLink, HubMessage, Invoked, untapped_notice};
use super::options::TapOptions;
use super::preflight::full_source;
use super::{REATTACH, TERRAGRUNT, succession};
use crate::capture::process::marks::{TerraformCommand, UNSTORED};
use crate::capture::process::program::{is_launcher, version_before_one};
use crate::capture::process::variables::{Environment, Variables};
use crate::capture::proxy;
use crate::model::event::{Gap, Notice};
use crate::terraform::workspace::Arguments;

/// Makes Terraform write its own trace log, whatever `TF_LOG` says, to a file that exists.
const CORE_LOG: &str = "TF_TEMP_LOG_PATH";
/// Without it Terraform 1.0 does its work in a child, which the host would take for another Terraform.
const FORK: &str = "TF_FORK";
/// What only the Terraform that a host serves may have.
pub const TAP_VARIABLES: [&str; 3] = [REATTACH, CORE_LOG, FORK];
/// The process of the launcher that this one runs below.
const LAUNCHER: &str = "TFWIRE_LAUNCHER";

pub struct Invocation<'a> {
    pub hub: &'a Path,
    pub link: HubLink,
    pub options: TapOptions,
    /// Such as `tofu`.
    pub name: &'a str,
    pub program: &'a Path,
    pub arguments: &'a [OsString],
}

/// How much of a command the tap sees.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    Whole,
    /// One provider or more is not tapped. Behind a launcher, a second wrapper may yet do that.
    Untapped,
    /// A launcher that another has started, which speaks for both.
    InnerLauncher,
    TooOld,
}

impl Invocation<'_> {
    /// `environment` comes with the user's own values.
    pub fn prepare(&self, environment: &mut Environment, parsed: &Arguments) {
        succession::await_predecessors(self.hub);
        let mut variables = Variables::new();
        let mut needs_proxy = self.options.takes_all_traffic;
        let (mut invoked, mut coverage) = (Invoked::WithoutProviders, Coverage::Whole);
        if self.name == TERRAGRUNT {
            self.options.mark(environment);
            needs_proxy |= self.names_terraform_by_path(environment);
            invoked = Invoked::Terragrunt;
        } else if parsed.uses_providers() {
            TapOptions::unmark(environment);
            coverage = self.cover(environment, parsed, &mut variables);
            needs_proxy |= coverage != Coverage::Whole;
            invoked = Invoked::Terraform;
        }
        if needs_proxy {
            let proxy = (self.options).proxy_variables(
                proxy::USER,
                environment,
                &parsed.directory,
                self.hub,
            );
            let proxy = proxy
                .inspect_err(|why| self.link.say_unproxied(self.name, why))
                .unwrap_or_default();
            variables.extend(proxy.clone());
            let real = (!is_launcher(self.program)).then(|| self.program.to_owned());
            self.report_marks(
                TerraformCommand::here(real, self.arguments, environment, proxy),
                coverage,
            );
            invoked = Invoked::Terraform;
        }
        self.link.send(&HubMessage::Invoked(invoked));
        if !variables.is_empty() {
            environment.replace(variables);
        }
    }

    /// Taps a command that uses providers, or says why not.
    fn cover(
        &self,
        environment: &mut Environment,
        parsed: &Arguments,
        variables: &mut Variables,
    ) -> Coverage {
        let what = format!("`{} {}`", self.name, parsed.command);
        let outer = environment.text(LAUNCHER).and_then(|id| id.parse().ok());
        if is_launcher(self.program) {
            if outer.is_some() {
                return Coverage::InnerLauncher;
            }
            let why = anyhow!(
                "{} is a launcher, and did not start the real program in a way that tfwire can follow. Put that first on PATH, or name it by its path",
                self.program.display()
            );
            let process = std::process::id();
            environment.set(LAUNCHER, process.to_string());
            (self.link).send(&HubMessage::Launcher(process, untapped_notice(&what, &why)));
            return Coverage::Untapped;
        }
        environment.remove(LAUNCHER);
        if let Some(launcher) = outer {
            self.link.send(&HubMessage::HandedOver(launcher));
        }
        if let Some(version) = version_before_one(self.program) {
            let message = format!(
                "{what} is not tapped: that needs Terraform 1.0, and this is {version}. The literal values in its .tf files stand for the configuration, as with --config"
            );
            (self.link).send(&HubMessage::Notice(Notice::of_gap(Gap::Traffic, message)));
            let folder = std::path::absolute(&parsed.directory).unwrap_or_default();
            self.link.send(&HubMessage::TooOld(folder));
            return Coverage::TooOld;
        }
        match self.tap(environment, parsed, variables) {
            Ok(true) => return Coverage::Whole,
            Ok(false) => {}
            Err(why) => self.link.say_untapped(&what, &why),
        }
        Coverage::Untapped
    }

    /// Of a command whose own traffic passes through the proxy.
    fn report_marks(&self, command: TerraformCommand, coverage: Coverage) {
        let learn = |known| self.link.send(&HubMessage::Sensitive(known));
        let calls_apis = command.arguments().calls_apis();
        let outlook = if coverage == Coverage::InnerLauncher {
            return learn(command.declared(&command.workspace()).sensitive);
        } else if coverage == Coverage::TooOld && calls_apis {
            learn(command.declared(&command.workspace()).sensitive);
            Err(anyhow!("a Terraform before 1.0 may not show them"))
        } else if coverage == Coverage::Untapped && calls_apis {
            command.before_untapped(&learn).map(|()| command)
        } else {
            let declared = command.declared(&command.workspace());
            learn(declared.sensitive);
            // A provisioner may send them.
            if !(declared.has_unstored_secret && calls_apis && self.name != TERRAGRUNT) {
                return;
            }
            Err(anyhow::Error::msg(UNSTORED))
        };
        let outlook = outlook.map_err(|why| format!("{why:#}"));
        self.link
            .send(&HubMessage::Untapped(std::process::id(), outlook));
    }

    /// Then terragrunt goes round the wrapper, and the tap cannot be used.
    fn names_terraform_by_path(&self, environment: &Environment) -> bool {
        let words = self.arguments.iter().map(|word| word.to_string_lossy());
        let mut words =
            words.flat_map(|word| Vec::from_iter(word.splitn(2, '=').map(str::to_owned)));
        let is_flag = |word: &String| word == "--tf-path" || word == "--terragrunt-tfpath";
        let named = words.find(is_flag).and_then(|_| words.next());
        let named = named.or_else(|| environment.text("TG_TF_PATH"));
        let named = named.or_else(|| environment.text("TERRAGRUNT_TFPATH"));
        named.is_some_and(|program| !super::PROGRAMS.contains(&program.as_str()))
    }

    /// Starts a host, and adds what leads Terraform to it. Returns whether it serves every provider.
    fn tap(
        &self,
        own: &mut Environment,
        parsed: &Arguments,
        variables: &mut Variables,
    ) -> anyhow::Result<bool> {
        ensure!(
            parsed.can_be_tapped(),
            "tfwire does not know how that command uses providers"
        );
        let reattached = own.text(REATTACH).filter(|text| !text.is_empty());
        let reattached = reattached
            .map(|text| serde_json::from_str(&text))
            .transpose()?;
        let mut reattached: Map<_, _> = reattached.unwrap_or_default();

        let (mut host, mut marked) = (Command::new(std::env::current_exe()?), own.clone());
        self.options.mark(&mut marked);
        marked.give_to(&mut host);
        host.arg0(host::NAME)
            .arg(self.hub)
            .arg(self.name)
            .arg(self.program)
            .args(self.arguments)
            .stdout(Stdio::piped());
        let mut line = String::new();
        BufReader::new(host.spawn()?.stdout.context("it has no output")?).read_line(&mut line)?;
        let offer: Result<Offer, String> =
            serde_json::from_str(&line).context("the tap did not start")?;
        let offer = offer.map_err(anyhow::Error::msg)?;

        reattached.retain(|source, _| {
            !offer
                .providers
                .contains_key(&full_source(source, self.name))
        });
        reattached.extend(offer.providers);
        variables.push((REATTACH.into(), Value::from(reattached).to_string().into()));
        if own.get(CORE_LOG).is_none() {
            variables.push((CORE_LOG.into(), offer.core_log.into()));
        }
        variables.push((FORK.into(), "0".into()));
        if let Some(folder) = offer.stand_ins {
            let path = own.get("PATH").unwrap_or_default();
            let folders = [folder].into_iter().chain(std::env::split_paths(&path));
            own.set("PATH", std::env::join_paths(folders)?);
        }
        Ok(offer.is_whole)
    }
}
