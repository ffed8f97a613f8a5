//! Replays a reproduction in a scratch folder, with nothing of the user's but Terraform and the providers.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};

use crate::capture::interception::{KnownProvider, settings};
use crate::capture::process::scratch;
#[cfg(unix)]
use crate::capture::tap::at_hand;
use crate::capture::tls;
use crate::model::resource::{Diagnostic, Mode, Phase, ProviderSetup, ResourceChange};
use crate::rerun::repro::{Reproduction, TrialResult};
use crate::show::document::text;

const TIME_LIMIT: Duration = Duration::from_secs(180);
/// How long Terraform gets to stop, each time that it is asked.
const GRACE: Duration = Duration::from_secs(5);
const ERROR_WIDTH: usize = 300;

pub struct TrialBench {
    /// Its path.
    pub terraform: String,
    /// Each with the folder of its program.
    providers: Vec<(String, PathBuf)>,
}

impl TrialBench {
    /// The error says why the reproduction cannot be tried. `all` are the calls of the whole recording.
    pub fn new(
        program: &str,
        reproduction: &Reproduction,
        all: &[ResourceChange],
        roots: &[PathBuf],
    ) -> anyhow::Result<Self> {
        ensure!(
            !reproduction.excerpt.calls.iter().any(waits_in_vain),
            "the recorded call was interrupted or timed out after minutes, and its replay would wait as long"
        );
        let (terraform, mut providers) = (at_hand::terraform(program)?, Vec::new());
        for provider in &reproduction.providers {
            let source = &provider.source;
            ensure!(
                !may_act_here(source, &reproduction.excerpt.calls, all),
                "{source} may work on this machine's files or run its programs, which a replay would not stop"
            );
            let mut found = Err(anyhow!("no working folder of the run is here"));
            for root in roots {
                found = found.or_else(|_| at_hand::provider(program, root, provider));
            }
            let found = found.with_context(|| format!("{source} is not at hand"))?;
            providers.push((source.clone(), found.with_file_name("")));
        }
        let terraform = terraform.into_os_string().into_string();
        Ok(Self {
            terraform: terraform.map_err(|_| anyhow!("the path of {program} is not UTF-8"))?,
            providers,
        })
    }

    /// `words` are tfwire's arguments. Of the user's environment, it gets `PATH` and the named `variables`.
    pub fn replay(
        &self,
        files: &[(&str, Vec<u8>)],
        words: &[String],
        variables: &BTreeSet<String>,
    ) -> anyhow::Result<TrialResult> {
        let scratch = scratch::private_folder()?;
        let [work, settings, output, result] =
            ["work", "tfrc", "output", "result.json"].map(|name| scratch.path().join(name));
        fs::create_dir(&work)?;
        for (name, content) in files {
            fs::write(work.join(name), content)?;
        }
        // With these there is no `init`, which would need a registry.
        let overrides = self
            .providers
            .iter()
            .map(|(source, folder)| format!("{source:?} = {folder:?}\n"));
        fs::write(
            &settings,
            format!(
                "provider_installation {{\ndev_overrides {{\n{}}}\n}}\n",
                String::from_iter(overrides)
            ),
        )?;

        let mut command = Command::new(std::env::current_exe()?);
        let (name, rest) = words.split_first().context("there is no command")?;
        command.arg(name).arg("--trial-result").arg(&result);
        // A system that does not read `SSL_CERT_FILE` trusts only that one.
        if let Some(folder) = tls::default_folder().ok().filter(|own| own.is_dir()) {
            command.arg("--ca-dir").arg(folder);
        }
        let names = variables.iter().map(String::as_str).chain(["PATH"]);
        command.args(rest).current_dir(&work).env_clear();
        command.envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
            .env("HOME", scratch.path())
            .env("TF_CLI_CONFIG_FILE", &settings);
        command.envs([
            ("CHECKPOINT_DISABLE", "1"),
            ("TF_INPUT", "0"),
            ("TF_CLI_ARGS", "-no-color"),
        ]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&output)?);
        await_end(&mut command.spawn()?)?;

        let said = self.without_paths(&String::from_utf8_lossy(&fs::read(output)?), scratch.path());
        let Ok(written) = fs::read(result) else {
            let last = said.lines().next_back().unwrap_or("it ended at once");
            bail!(
                "{}",
                last.trim_start_matches("tfwire: ").trim_end_matches('.')
            );
        };
        let mut result: TrialResult = serde_json::from_slice(&written)?;
        result.error = first_error(&said);
        Ok(result)
    }

    fn without_paths(&self, text: &str, scratch: &Path) -> String {
        let folders = self
            .providers
            .iter()
            .map(|(_, folder)| &**folder)
            .chain([scratch]);
        folders.fold(text.to_owned(), |text, folder| {
            text.replace(&*folder.to_string_lossy(), "…")
        })
    }
}

fn waits_in_vain(call: &ResourceChange) -> bool {
    let is_long = call
        .call()
        .is_some_and(|own| own.ended.since(own.started) > TIME_LIMIT);
    // A poll that ends in a failure can be skipped to its end. One that never ends cannot.
    let has_timed_out = |own: &Diagnostic| {
        ["timeout", "timed out", "deadline"]
            .iter()
            .any(|sign| own.on_one_line().contains(sign))
    };
    let mut diagnostics = call.diagnostics.iter();
    diagnostics.any(|own| {
        own.summary == Diagnostic::INTERRUPTED || is_long && own.error && has_timed_out(own)
    })
}

/// One that was given no URL and sent no request in the whole run has no API, as `local` has none.
fn may_act_here(source: &str, replayed: &[ResourceChange], all: &[ResourceChange]) -> bool {
    let is_own = |call: &&ResourceChange| call.provider == source;
    let acts = |call: &ResourceChange| call.phase == Phase::Apply || call.mode == Mode::Data;
    let has_url = |setup: &ProviderSetup| {
        let settings = settings(&setup.settings.value);
        let texts = settings.iter().map(|own| &*own.text);
        texts
            .chain(setup.variables.values().map(String::as_str))
            .any(|text| text.starts_with("https://") || text.starts_with("http://"))
    };
    let has_api = all.iter().filter(is_own).any(|own| {
        own.call().is_none_or(|call| call.used_proxy) || own.setup.as_deref().is_some_and(has_url)
    });
    KnownProvider::of(source).is_never_decrypted
        || !has_api && replayed.iter().filter(is_own).any(acts)
}

fn await_end(child: &mut Child) -> anyhow::Result<()> {
    let ends_within = |child: &mut Child, time| {
        let started = Instant::now();
        while started.elapsed() < time && matches!(child.try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(10));
        }
        started.elapsed() < time
    };
    if ends_within(child, TIME_LIMIT) {
        return Ok(());
    }
    // The second signal has Terraform end at once.
    #[cfg(unix)]
    for _ in 0..2 {
        if matches!(child.try_wait(), Ok(None)) {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(child),
                rustix::process::Signal::TERM,
            );
            ends_within(child, GRACE);
        }
    }
    let _ = child.kill().and_then(|()| child.wait());
    bail!(
        "a replay had not ended after {} s, and was stopped",
        TIME_LIMIT.as_secs()
    )
}

/// Its summary and its detail, without the lines that quote the configuration.
fn first_error(output: &str) -> Option<String> {
    let (_, rest) = output.split_once("Error: ")?;
    let lines = rest.lines().take_while(|line| {
        !line.starts_with("Error: ") && !line.starts_with("error[") && !line.starts_with("tfwire: ")
    });
    let words = lines
        .filter(|line| !line.starts_with(' '))
        .flat_map(str::split_whitespace);
    Some(text::keep_start(
        &Vec::from_iter(words).join(" "),
        ERROR_WIDTH,
    ))
}

#[cfg(not(unix))]
mod at_hand {
    use super::*;

    pub fn terraform(_: &str) -> anyhow::Result<PathBuf> {
        bail!("that needs the plugin tap, which needs Unix sockets")
    }

    pub fn provider(
        name: &str,
        _: &Path,
        _: &crate::model::resource::Provider,
    ) -> anyhow::Result<PathBuf> {
        terraform(name)
    }
}
