//! `check FOLDER`: each file by itself, on all cores.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::ensure;
use foldhash::HashSet;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use walkdir::{DirEntry, WalkDir};

use super::analysis::Analysis;
use crate::diagnosis::check::{Report, Suite};
use crate::diagnosis::conformance::Usage;
use crate::recording::{self, NotTraffic};
use crate::wire::value::Fingerprint;

/// A file with one of these endings should hold traffic.
const TRAFFIC: [&str; 3] = ["jsonl", "har", "cassette"];
/// One with these may, and is passed over if it is of another kind.
const MAYBE_TRAFFIC: [&str; 5] = ["yaml", "yml", "json", "log", "txt"];

/// `paths` are folders and files.
pub fn check(paths: &[PathBuf], analysis: &mut Analysis) -> anyhow::Result<Report> {
    analysis.warn_of_unreadable();
    let (files, unlisted) = files_below(paths);
    let style = ProgressStyle::with_template("checking {pos} of {len} files ({elapsed})")?;
    let work = Work {
        files: &files,
        analysis: Mutex::new(analysis),
        progress: ProgressBar::new(files.len() as u64).with_style(style),
        suite: Mutex::default(),
        accepted: Mutex::default(),
        deferred: Mutex::default(),
    };
    work.in_parallel(&Vec::from_iter(0..files.len()), None);
    let (deferred, accepted) = (
        std::mem::take(&mut *work.deferred.lock()),
        work.accepted.lock().clone(),
    );
    work.in_parallel(&deferred, Some(&accepted));
    work.progress.finish_and_clear();
    let mut suite = work.suite.into_inner();
    for (number, why) in (files.len()..).zip(unlisted) {
        suite.add_unreadable(number, why);
    }
    let report = suite.report(&Vec::from_iter(
        files.iter().map(|file| file.display().to_string()),
    ));
    let is_empty = report
        .suite
        .as_ref()
        .is_some_and(|own| own.files == 0 && own.unreadable.is_empty());
    ensure!(
        !is_empty,
        "{} holds no recording, HAR file, cassette or log",
        paths[0].display()
    );
    Ok(report)
}

struct Work<'a> {
    files: &'a [PathBuf],
    analysis: Mutex<&'a mut Analysis>,
    progress: ProgressBar,
    suite: Mutex<Suite>,
    /// The breaches that the API has let pass in any file.
    accepted: Mutex<HashSet<Fingerprint>>,
    /// The files whose verdict depends on those, and so waits for all the others.
    deferred: Mutex<Vec<usize>>,
}

impl Work<'_> {
    fn in_parallel(&self, numbers: &[usize], accepted: Option<&HashSet<Fingerprint>>) {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(&number) = numbers.get(next.fetch_add(1, Ordering::Relaxed)) {
                if let Err(error) = self.check(number, accepted)
                    && !(error.is::<NotTraffic>()
                        && has_ending(&self.files[number], &MAYBE_TRAFFIC))
                {
                    self.suite
                        .lock()
                        .add_unreadable(number, format!("{error:#}"));
                }
                self.progress.inc(accepted.is_none().into());
            }
        };
        std::thread::scope(|scope| {
            // A thread that cannot be had only makes it slower.
            for _ in 1..std::thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(numbers.len())
            {
                let _ = std::thread::Builder::new()
                    .stack_size(8 << 20)
                    .spawn_scoped(scope, work);
            }
            work();
        });
    }

    fn check(&self, number: usize, accepted: Option<&HashSet<Fingerprint>>) -> anyhow::Result<()> {
        let mut analysis = self
            .analysis
            .lock()
            .for_one_file(accepted.cloned().unwrap_or_default());
        let recording = analysis.open_masked(Some(&self.files[number]))?;
        let mut checker = analysis.into_checker();
        checker.conformance.usage = Some(Usage::default());
        checker.is_of_suite = true;
        let report = checker.report(&recording, true);
        self.accepted
            .lock()
            .extend(checker.conformance.accepted_breaches());
        if accepted.is_none() && checker.conformance.has_suspects() {
            self.deferred.lock().push(number);
        } else {
            self.suite.lock().add(
                number,
                report,
                checker.conformance.usage.unwrap_or_default(),
                &recording,
            );
        }
        Ok(())
    }
}

/// In order of name, and why any folder could not be listed.
fn files_below(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<String>) {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0
            || entry.file_name() == recording::FOLDER
            || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = paths.iter().flat_map(|path| {
        WalkDir::new(path)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_shown)
    });
    let (mut files, mut unlisted) = (indexmap::IndexSet::new(), Vec::new());
    for entry in entries {
        match entry {
            Ok(own)
                if own.path().is_file()
                    && (own.depth() == 0
                        || has_ending(own.path(), &TRAFFIC)
                        || has_ending(own.path(), &MAYBE_TRAFFIC)) =>
            {
                files.insert(own.into_path());
            }
            Ok(_) => {}
            Err(error) => unlisted.push(error.to_string()),
        }
    }
    (files.into_iter().collect(), unlisted)
}

/// Also before `.gz`.
fn has_ending(file: &Path, endings: &[&str]) -> bool {
    let name = file.to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz")
        .rsplit_once('.')
        .is_some_and(|(_, own)| endings.contains(&own))
}
