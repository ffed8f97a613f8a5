//! Whether the values of a Terraform run without the tap may be written, once it has ended.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{anyhow, ensure};

use crate::capture::process::marks::TerraformCommand;
use crate::capture::process::program::is_launcher;
use crate::capture::process::variables::{Environment, Variables};
use crate::model::event::{Event, EventSink, Gap, Notice};
use crate::recording::Recorder;

/// The runs of Terraform whose calls were not tapped.
pub struct UntappedRuns {
    /// Each with its process, if that is known. The error says why its marks never will be.
    pub announced: Vec<(Option<u32>, Result<TerraformCommand, String>)>,
    /// The processes whose providers the proxy has seen.
    pub noticed: Vec<u32>,
    /// The run's status is Terraform's. A script may go on after that has failed, and succeed.
    has_own_status: bool,
}

impl UntappedRuns {
    pub fn of(command: &[OsString]) -> Self {
        let is_own = |program| is_named(program, &["terraform", "tofu", "terragrunt"]);
        Self {
            announced: Vec::new(),
            noticed: Vec::new(),
            has_own_status: command.first().is_some_and(is_own),
        }
    }

    /// For a command that no wrapper gets to see, if it is Terraform by any name.
    pub fn announce(&mut self, command: &[OsString], proxy: Variables, sink: &dyn EventSink) {
        let Some((program, words)) = command
            .split_first()
            .filter(|(program, _)| is_named(program, &["terraform", "tofu"]))
        else {
            return;
        };
        let real = which::which(program)
            .ok()
            .filter(|found| !is_launcher(found));
        let command = TerraformCommand::here(real, words, &Environment::inherited(), proxy);
        if !command.arguments().calls_apis() {
            return sink.learn_sensitive(command.declared(&command.workspace()).sensitive);
        }
        let known = command.before_untapped(&|known| sink.learn_sensitive(known));
        sink.withhold_values();
        self.announced.push((
            None,
            known.map(|()| command).map_err(|why| format!("{why:#}")),
        ));
    }

    /// Has the values that were withheld recorded after all, or says why not.
    pub fn conclude(self, has_succeeded: bool, recorder: &Recorder) {
        if !self.announced.is_empty() && !recorder.has_traffic() {
            let message = "Terraform ran without the plugin tap, and no request came through. If an endpoint is on loopback, write it as `localhost.`";
            recorder.emit(Event::Notice(Notice::of_gap(Gap::Traffic, message.into())));
        }
        let has_succeeded =
            has_succeeded && (self.has_own_status || !recorder.has_withheld_failure());
        match self.learn_marks(has_succeeded, recorder) {
            Ok(()) => recorder.release_values(),
            Err(why) if recorder.has_withheld() => {
                let message = format!(
                    "traffic is recorded without its values, since Terraform's sensitive marks are not known: {why:#}. To keep the values, pass --keep-values"
                );
                recorder.emit(Event::Notice(Notice::of_gap(Gap::Values, message)));
            }
            Err(_) => {}
        }
    }

    /// Teaches `sink` the marks that the runs have left. The error says why they are not all known.
    fn learn_marks(self, has_succeeded: bool, sink: &dyn EventSink) -> anyhow::Result<()> {
        let is_announced =
            |process: &u32| self.announced.iter().any(|(own, _)| *own == Some(*process));
        let strangers = self
            .noticed
            .iter()
            .filter(|process| !is_announced(process))
            .count();
        let unplaced = self
            .announced
            .iter()
            .filter(|(own, _)| own.is_none())
            .count();
        ensure!(
            strangers <= unplaced,
            "it ran without the plugin tap, and not as `terraform` or `tofu` from PATH"
        );
        for (_, command) in self.announced {
            let command = command.map_err(|why| anyhow!(why))?;
            ensure!(
                has_succeeded,
                "it ran without the plugin tap and failed, so what it sent may be in no state"
            );
            sink.learn_sensitive(command.marks_after()?);
        }
        Ok(())
    }
}

/// Whether the program's file name starts with one of these, as `terraform-bin` and `terraform1.15.5` do.
fn is_named(program: &OsString, names: &[&str]) -> bool {
    let name = Path::new(program)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    names.iter().any(|known| name.starts_with(known)) && !name.starts_with("terraform-provider-")
}
