//! The Terraform commands in a log. `TF_LOG_PATH` appends, so one file often has many.

use foldhash::{HashMap, HashSet};

use super::envelope::Entry;
use super::exchanges::Logged;

/// These log no error that a provider returns.
const SILENT_VERSIONS: [&str; 3] = ["0.14.", "0.15.", "1.0."];

/// For each run that would log a failure, the line up to which it is known to have gone on.
pub struct LoggedRuns(HashMap<usize, usize>);

pub fn find(entries: &[Entry]) -> LoggedRuns {
    let mut ends = HashMap::default();
    for entry in entries {
        let (run, text) = (entry.origin.run, &entry.text);
        if let Some(version) = entry.terraform_version() {
            if !SILENT_VERSIONS
                .iter()
                .any(|silent| version.starts_with(silent))
            {
                ends.insert(run, 0);
            }
        } else if text.starts_with("running operation was forcefully canceled") {
            ends.remove(&run);
        } else if ["plugin exited", "plugin process exited"]
            .iter()
            .any(|end| entry.first_line().contains(end))
        {
            ends.entry(run).and_modify(|end| *end = entry.origin.line);
        }
    }
    LoggedRuns(ends)
}

impl LoggedRuns {
    /// Whether the log would show it if the provider had failed after this exchange.
    pub fn show_the_outcome_of(&self, logged: &Logged) -> bool {
        self.0
            .get(&logged.origin.run)
            .is_some_and(|&end| end > logged.origin.line)
    }
}

/// Gives each run's requests their own provider instance, so that a success in one run is not taken
/// for a retry of a failure in another. Returns a remark if there are several.
pub fn tell_apart(exchanges: &mut [Logged]) -> Option<String> {
    const LISTED: usize = 8;
    let mut seen = HashSet::default();
    let firsts = exchanges
        .iter()
        .filter(|logged| seen.insert(logged.origin.run));
    let starts: Vec<_> = firsts
        .map(|logged| logged.exchange.id().to_string())
        .collect();
    if starts.len() < 2 {
        return None;
    }
    for logged in exchanges
        .iter_mut()
        .filter(|logged| !logged.origin.source.is_empty())
    {
        logged.exchange.request.instance = Some(format!("run {}", logged.origin.run));
    }
    let latest = &starts[starts.len().saturating_sub(LISTED)..];
    let earlier = if latest.len() < starts.len() {
        "..., "
    } else {
        ""
    };
    Some(format!(
        "this log has the calls of {} runs, which start at {earlier}{}",
        starts.len(),
        latest.join(", ")
    ))
}
