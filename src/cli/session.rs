//! A recorded proxy, from its start to its findings: what `run`, `listen`, `replay` and `demo` share.

use std::env;
use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::ensure;

use super::analysis::{Analysis, AnalysisArgs};
use super::command::{self, Services};
use super::ended::Ended;
use super::experiment::Experimenter;
use super::proxy_args::ProxyArgs;
use super::surroundings::{self, Certificates};
use super::untapped::UntappedRuns;
use super::verdict::VerdictArgs;
use super::{live, say, sealing};
use crate::capture::interception::{Platform, RecordedVariables, reads_certificates_below};
use crate::capture::process::child;
use crate::capture::process::variables::{Environment, Variables};
use crate::capture::proxy::{self, Hook, Proxy};
use crate::capture::tls;
use crate::diagnosis::check::Checker;
use crate::diagnosis::finding::Severity;
use crate::mask::Redactor;
use crate::model::event::{Event, EventSink, Notice};
use crate::recording::{self, Header, Recorder, Recording};
use crate::show::tui;

const STANDING_PORT: u16 = 8080;

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SessionArgs {
    /// Record to this file [default: a new one in .tfwire/]
    #[arg(long, value_name = "FILE", help_heading = "Recording")]
    pub record: Option<PathBuf>,

    /// Let --record replace an existing file
    #[arg(long, requires = "record", help_heading = "Recording")]
    pub overwrite: bool,

    /// Keep secrets in the recording
    #[arg(long, help_heading = "Recording")]
    pub no_redact: bool,

    /// Record values even where Terraform's sensitive marks are not known
    #[arg(long, help_heading = "Recording")]
    pub keep_values: bool,

    /// Leave the plugin protocol alone: diagnose without the configuration
    #[arg(long, help_heading = "Recording")]
    pub no_tap: bool,

    /// Tap the plugin protocol even where a provisioner might run another Terraform
    #[arg(long, conflicts_with = "no_tap", help_heading = "Recording")]
    pub force_tap: bool,

    /// Also intercept Terraform itself, its backend, git and provisioners
    #[arg(long, help_heading = "Recording")]
    pub all_traffic: bool,

    /// Print nothing while the command runs, but for notices of harm
    #[arg(long)]
    pub quiet: bool,
    /// Change the traffic: apply the edits and faults in this TOML file
    #[arg(long, value_name = "FILE")]
    pub experiment: Option<PathBuf>,

    #[command(flatten)]
    pub analysis: AnalysisArgs,

    #[command(flatten)]
    pub verdict: VerdictArgs,

    #[command(flatten)]
    pub proxy: ProxyArgs,
}

/// Whom the proxy serves.
#[derive(Clone, Copy, PartialEq)]
pub enum Clients {
    /// A command that we start: a free port, and always a password.
    Command,
    /// Whoever sets `HTTPS_PROXY`: a known port, and a password only where it guards something.
    Anyone,
}

pub struct Session {
    args: SessionArgs,
    threshold: Option<Severity>,
    checker: Option<Checker>,
    /// Whether the checker has read the recording while it grew, and was loaded from `args`.
    has_checked_live: bool,
    recorder: Arc<Recorder>,
    experimenter: Option<Arc<Experimenter>>,
    services: Services,
    /// For a standby. A replay has none, since its requests must never reach the network.
    listener: Option<TcpListener>,
    /// Where a client on this machine reaches the proxy.
    pub address: SocketAddr,
    pub password: Option<String>,
    environment: Variables,
    platform: Platform,
    /// As PEM.
    private_ca: String,
    objection_to_untapped: Option<String>,
    /// Where the proxies are that ours chains through. `None` in a replay.
    parents: Option<String>,
    /// Its command is to reach nothing but the proxy.
    pub is_sealed: bool,
    pub recorded_variables: RecordedVariables,
}

impl Session {
    /// Everything that can be wrong with the options fails here, before any traffic. An `api`
    /// answers in the network's place.
    pub fn start(
        args: &SessionArgs,
        analysis: Analysis,
        clients: Clients,
        api: Option<Arc<dyn Hook>>,
    ) -> anyhow::Result<Self> {
        let load = |path| Experimenter::load(path, api.clone()).map(Arc::new);
        let experimenter = args.experiment.as_deref().map(load).transpose()?;
        let connections = surroundings::connection_limit(clients == Clients::Command)?;
        let settings = &analysis.settings;
        let default_port = if clients == Clients::Command {
            0
        } else {
            STANDING_PORT
        };
        let listener = args
            .proxy
            .listen(args.proxy.port.or(settings.port).unwrap_or(default_port))?;
        let bound = listener.local_addr()?;
        let network = args.proxy.network(settings, bound)?;

        let lends_identity = network
            .identities
            .iter()
            .any(|(_, identity)| identity.is_some());
        let guarded = clients == Clients::Command || !bound.ip().is_loopback() || lends_identity;
        let password = guarded.then(tls::random).transpose()?;
        let password = password.map(|bytes| format!("{:032x}", u128::from_be_bytes(bytes)));
        let address = reachable(bound);
        let credentials = password.as_ref().map(|p| format!("{}:{p}@", proxy::USER));
        let url = format!("http://{}{address}", credentials.unwrap_or_default());
        let (private_authority, private_ca) = tls::Authority::temporary()?;
        let has_private_roots = clients == Clients::Command && network.common_trust.is_some();
        let (certificates, authority, environment) =
            Certificates::open(&args.proxy, &url, has_private_roots.then_some(&private_ca))?;

        let redactor = with_ambient_secrets(analysis.redactor.clone());
        let path = args.record.as_deref().or(settings.record.as_deref());
        let header = Header {
            staged: api.is_some() || experimenter.is_some(),
            ..Header::new(SystemTime::now().into(), !args.no_redact)
        };
        let create = |path: Option<&Path>| {
            Recorder::create(path, args.overwrite, redactor.clone(), header.clone())
        };
        let recorder = Arc::new(surroundings::recorder(path, create)?);
        if args.keep_values {
            recorder.keep_values();
        }
        if args.no_redact {
            say(format_args!(
                "--no-redact: {} will hold secrets.",
                recorder.path().display()
            ));
        }
        let platform = Platform::here(authority.is_installed());
        // Whoever sets `HTTPS_PROXY` by hand also chooses what the client trusts.
        let objection_to_untapped = match clients {
            Clients::Command => {
                platform.objection_to_untapped(|| reads_certificates_below(".".as_ref()))
            }
            Clients::Anyone => None,
        };
        let parents = api.is_none().then(|| network.parents.addresses());
        let spare_listener = api.is_none().then(|| listener.try_clone());
        let hook = match &experimenter {
            Some(experimenter) => {
                experimenter.announce();
                Some(experimenter.clone() as Arc<dyn Hook>)
            }
            None => api,
        };
        let proxy_settings = proxy::ProxySettings {
            connections,
            authority,
            private_authority,
            password: password.clone(),
            network,
            is_for_command: clients == Clients::Command,
            objection_to_untapped: objection_to_untapped.clone(),
            hook,
        };
        let outlet = command::Outlet::to(recorder.clone());
        let proxy = Proxy::start(listener, proxy_settings, outlet.clone())?;
        Ok(Self {
            services: Services::new(proxy, outlet, certificates),
            listener: spare_listener.transpose()?,
            has_checked_live: false,
            args: args.clone(),
            threshold: args.verdict.threshold(settings, None),
            checker: Some(analysis.into_checker()),
            recorder,
            experimenter,
            address,
            password,
            environment,
            platform,
            private_ca,
            objection_to_untapped,
            parents,
            is_sealed: false,
            recorded_variables: RecordedVariables::default(),
        })
    }

    /// Fails if the command cannot be run as asked. Called first, it leaves no empty recording.
    pub fn ensure_runnable(command: &[OsString], tui: bool) -> anyhow::Result<()> {
        ensure!(
            !tui || tui::is_available(),
            "--tui needs a terminal. Leave it out, and use `tfwire view` later"
        );
        child::ensure_runnable(command)
    }

    /// How a client of our own making reaches the proxy.
    pub fn access(&self) -> proxy::Access {
        proxy::Access {
            address: self.address,
            password: self.password.clone().unwrap_or_default(),
        }
    }

    pub fn sink(&self) -> Arc<Recorder> {
        self.recorder.clone()
    }

    /// Runs the command behind the proxy, which serves until all that the command started has gone.
    pub fn run_command(mut self, mut command: Vec<OsString>, tui: bool) -> anyhow::Result<Ended> {
        let mut environment = Environment::inherited().with_record(self.environment.clone());
        // The TUI reads the recording, which a full disk may have prevented.
        let tui = tui && self.recorder.loss().is_none();
        if !tui {
            self.services.outlet.print_alerts(self.args.quiet);
        }
        let program = command.first().cloned().unwrap_or_default();
        let is_wrapped = !self.args.no_tap
            && self.start_tap(&mut command, &mut environment)
            && (command.first() != Some(&program) || program == "terraform" || program == "tofu");
        let mut untapped = UntappedRuns::of(&command);
        if !is_wrapped {
            untapped.announce(&command, self.environment.clone(), &*self.recorder);
        }
        let access = self.access();
        if self.is_sealed {
            sealing::ask_for(access.clone(), self.services.hub(), &mut environment)?;
        }
        let is_gate = self.threshold.is_some();
        self.services.guard(
            self.listener.take(),
            &access.password,
            self.objection_to_untapped.clone(),
            is_gate,
        );
        let status = if tui {
            self.has_checked_live = true;
            sealing::close(&environment)?;
            let mode = tui::Feed::Run {
                command,
                environment,
            };
            Some(command::run_in_tui(|| Ok(self.show(mode)?.unwrap_or(0))))
        } else {
            self.raise_alarm_on_loss();
            let _watch = (!self.args.quiet)
                .then(|| super::waiting::StallWatch::start(self.recorder.clone()));
            command::run(command, environment)
        };
        self.services.settle(&access.password, status.is_none());
        let status = status.unwrap_or(Ok(1))?;
        self.services.add_untapped(&mut untapped);
        untapped.conclude(status == 0, &self.recorder);
        if let Some(folder) = self.services.folder_of_too_old() {
            self.check_against_literals(folder);
        }
        Ok(self.finish(status))
    }

    /// As with `--config`, unless the user has named a configuration.
    fn check_against_literals(&mut self, folder: PathBuf) {
        let mut args = self.args.analysis.clone();
        if args.plan.is_some() || args.config.replace(folder).is_some() {
            return;
        }
        match Analysis::load(&args) {
            Ok(analysis) => {
                self.checker = Some(analysis.into_checker());
                self.args.analysis = args;
            }
            Err(why) => say(format_args!("cannot read the literal values: {why:#}")),
        }
    }

    /// Serves until the user stops it, in the TUI or with a line for each exchange.
    pub fn serve(mut self, tui: bool) -> anyhow::Result<Ended> {
        let instructions = live::exports(&self.environment);
        self.listener = None;
        if !self.args.no_redact {
            let message = "this proxy sees no Terraform. It masks secrets by their name or shape, and the sensitive variables of the \
                configuration in this folder, but not what is made from them or what a provider marks. `tfwire run` masks those too.";
            self.recorder
                .emit(Event::Notice(Notice::now(message.into())));
            if !tui {
                say(message);
            }
        }
        if tui {
            self.has_checked_live = true;
            let environment = self.environment.clone();
            self.show(tui::Feed::Listen {
                instructions,
                environment,
            })?;
        } else {
            self.raise_alarm_on_loss();
            let conformance = Analysis::load(&self.args.analysis)?.conformance;
            let tail = self.recorder.tail().ok();
            let banner = format!(
                "listening on {}, recording to {}. Stop with Ctrl-C. In the shell that runs Terraform:",
                self.address,
                self.recorder.path().display()
            );
            live::print_until_interrupted(&banner, &instructions, tail, conformance)?;
        }
        Ok(self.finish(0))
    }

    /// Runs the TUI on the growing recording, and returns the command's status if it ran one.
    pub fn show(&mut self, mode: tui::Feed) -> anyhow::Result<Option<u8>> {
        let recording = recording::open(self.recorder.path(), None)?;
        let checker = self
            .checker
            .take()
            .ok_or_else(|| anyhow::anyhow!("the TUI ran twice"))?;
        let outcome = tui::run(recording, checker, mode)?;
        self.checker = Some(outcome.checker);
        Ok(outcome.status)
    }

    /// Stops the proxy and checks the recording. No failure here may replace the command's status.
    pub fn finish(mut self, status: u8) -> Ended {
        let stamp = || {
            let file = self.recorder.path().metadata().ok()?;
            Some((file.len(), file.modified().ok()))
        };
        let mut was_masked_again = false;
        self.services.stop(|| {
            if let Some(experimenter) = &self.experimenter {
                experimenter.record_tally(&*self.recorder);
            }
            let before = stamp();
            if let Err(error) = self.recorder.close() {
                say(format_args!("WARNING: {error:#}"));
            }
            was_masked_again = stamp() != before;
        });
        if was_masked_again && self.has_checked_live {
            // It remembers what it read before a secret was recognised.
            let analysis = Analysis::load(&self.args.analysis);
            self.checker = analysis.ok().map(Analysis::into_checker);
        }
        let recording = self
            .recorder
            .open_masked()
            .map(|own| with_memory(&self.recorder, own));
        let checked = recording.and_then(|recording| {
            let check = || {
                Some(super::analysis::final_report(
                    &mut self.checker?,
                    &recording,
                ))
            };
            let report = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check));
            let report = report
                .ok()
                .flatten()
                .ok_or_else(|| anyhow::anyhow!("the checks failed"))?;
            Ok((recording, report))
        });
        Ended {
            status,
            checked,
            loss: self.recorder.loss(),
            named: self.args.record.is_some()
                || !self.recorder.path().starts_with(recording::FOLDER),
            threshold: self.threshold,
            notes: self.args.verdict.notes,
        }
    }

    /// Returns whether it has started.
    fn start_tap(&mut self, command: &mut [OsString], environment: &mut Variables) -> bool {
        #[cfg(unix)]
        let started = {
            let certificates = &self.services.certificates;
            let options = crate::capture::tap::TapOptions {
                proxy: self.access(),
                ca_folder: certificates.folder.clone(),
                bundle_folder: certificates.bundle_folder().to_owned(),
                run_folder: std::env::current_dir()
                    .ok()
                    .filter(|own| own.to_str().is_some()),
                platform: self.platform,
                private_ca: self.private_ca.clone(),
                is_forced: self.args.force_tap,
                keeps_values: self.args.keep_values || self.args.no_redact,
                takes_all_traffic: self.args.all_traffic || self.parents.is_none(),
                parents: self.parents.clone(),
                is_sealed: self.is_sealed,
                recorded_variables: self.recorded_variables.clone(),
            };
            self.services.start_tap(command, environment, options)
        };
        #[cfg(not(unix))]
        let started: anyhow::Result<()> = Err(anyhow::anyhow!("that needs Unix sockets"));
        if let Err(why) = &started {
            let message = format!("the configuration is not recorded, only the traffic: {why:#}");
            self.services.outlet.alert(Notice::now(message));
        }
        started.is_ok()
    }

    fn raise_alarm_on_loss(&self) {
        let path = self.recorder.path().to_owned();
        self.recorder.on_loss(move |cause| {
            say(format_args!(
                "WARNING: cannot write {}: {cause}. Traffic goes on unrecorded.",
                path.display()
            ));
        });
    }
}

fn with_ambient_secrets(mut redactor: Redactor) -> Redactor {
    for (name, value) in env::vars_os() {
        redactor.learn_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    redactor
}

fn reachable(bound: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match bound.ip() {
        IpAddr::V4(ip) if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    SocketAddr::new(ip, bound.port())
}

/// If the earlier recordings cannot be used, the checks do without them.
fn with_memory(recorder: &Recorder, recording: Recording) -> Recording {
    if recording.header().staged || recorder.loss().is_some() {
        return recording;
    }
    let remember = || super::memory::remember(&recording, recorder.path());
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(remember)) {
        Ok(Ok(true)) => recorder.open_masked().unwrap_or(recording),
        _ => recording,
    }
}
