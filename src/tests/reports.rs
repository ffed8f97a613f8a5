//! The whole report of every case, notes included, against a snapshot.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Run, loud};
use crate::cli::demo::scenario::Scenario;
use crate::diagnosis::check::{Checker, Report};
use crate::diagnosis::conformance::{Conformance, Policy};
use crate::model::resource::{Action, Diagnostic, Phase};
use crate::model::traffic::Traffic;
use crate::recording;
use crate::show::report;
use crate::spec::api::Catalog;
use crate::spec::load;
use crate::terraform::plans::{self, NamedFile};

fn folders(parent: &str) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(parent)).unwrap();
    let folders = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    folders.map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), path))
}

fn text(run: &Run, report: &Report) -> String {
    let mut styled = Vec::new();
    report::text::write(&mut styled, report, run, true).unwrap();
    anstream::adapter::strip_str(str::from_utf8(&styled).unwrap()).to_string()
}

/// The tap knows how each call ended. A resource with no state, or with a refusal, is taken to have failed.
fn as_tapped(run: &Run, untapped: &Report) -> Run {
    let mut run = run.clone();
    for change in run
        .changes
        .iter_mut()
        .filter(|change| !change.source.is_tap() && change.phase == Phase::Apply)
    {
        let own = untapped
            .resources
            .iter()
            .filter(|resource| Some(&resource.label) == change.address.as_ref());
        let last = own.flat_map(|resource| &resource.exchanges).max();
        let was_refused = run
            .summaries
            .iter()
            .any(|summary| Some(&summary.id) == last && summary.status >= Some(400));
        match change.action {
            Action::NoOp => (change.phase, change.new) = (Phase::Read, change.prior.clone()),
            Action::Delete => {}
            _ if change.new.is_absent() || was_refused => change
                .diagnostics
                .push(Diagnostic::error("The call failed", String::new())),
            _ => {}
        }
    }
    run.tapped()
}

/// The second half of a snapshot is there only if the tap changes the report.
fn check(name: &str, run: &Run, catalog: impl Fn() -> Catalog) {
    let report = run.report_with(catalog(), Policy::default());
    let mut snapshot = text(run, &report);
    let is_healthy = name.starts_with("healthy");
    assert!(
        !is_healthy || loud(&report).is_empty(),
        "{name}: {snapshot}"
    );
    if run.changes.iter().any(|change| !change.source.is_tap()) {
        let tapped = as_tapped(run, &report);
        let has_states = run
            .changes
            .iter()
            .all(|change| !change.new.is_absent() || change.action == Action::Delete);
        let tapped_report = tapped.report_with(catalog(), Policy::default());
        let tapped_text = text(&tapped, &tapped_report);
        assert!(
            !is_healthy || !has_states || loud(&tapped_report).is_empty(),
            "{name}: {tapped_text}"
        );
        if tapped_text != snapshot {
            snapshot += &format!("\n---- with the plugin tap ----\n\n{tapped_text}");
        }
    }
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, snapshot);
    });
}

#[test]
fn each_scripted_case_has_its_report() {
    for (name, folder) in folders("tests/cases") {
        let scenario = Scenario::open(folder.to_str().unwrap()).unwrap();
        check(&name, &Run::of(&scenario), || scenario.catalog().unwrap());
    }
}

#[test]
fn each_run_has_its_report() {
    for (name, folder) in folders("tests/runs") {
        let find = |names: &[&str]| {
            names
                .iter()
                .map(|name| folder.join(name))
                .find(|path| path.exists())
        };
        let read = |names: &[&str]| find(names).map(|path| fs::read(path).unwrap());
        let recording =
            recording::open(&find(&["traffic.har", "recording.jsonl.gz"]).unwrap(), None).unwrap();
        let (plan, state) = (read(&["plan.json"]), read(&["state.json"]));
        let [plan, state] = [&plan, &state].map(|bytes| {
            bytes
                .as_deref()
                .map(|bytes| NamedFile { name: &name, bytes })
        });
        let changes = [
            recording.resources(),
            &plans::read(plan, state).unwrap().changes,
        ]
        .concat();
        let schema = Vec::from_iter(find(&["schema.json", "schema.yaml"]));
        let catalog = || match &schema[..] {
            [path] => load::catalog_from(path.to_str().unwrap(), &fs::read(path).unwrap()).unwrap(),
            _ => Catalog::default(),
        };
        check(
            &name,
            &Run::new(recording.exchanges().collect(), changes),
            catalog,
        );
    }
}

#[test]
fn a_recording_that_is_cut_at_any_line_accuses_no_finished_resource_of_more() {
    let accusations = |lines: &[&str]| {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(lines.concat().as_bytes()).unwrap();
        let recording = recording::open(file.path(), None).unwrap();
        let conformance = Conformance::new(Catalog::default(), Policy::default());
        let report = Checker::new(conformance, Vec::new()).report(&recording, true);
        let in_flight = Vec::from_iter(recording.calls_in_flight().iter().map(|call| call.label()));
        let each = loud(&report)
            .into_iter()
            .flat_map(|finding| finding.labels().map(|label| (label, finding.rule.name())));
        BTreeSet::from_iter(each.filter(|(label, _)| !in_flight.contains(label)))
    };
    let mut cuts = 0;
    for (name, folder) in folders("tests/runs").filter(|(name, _)| name.contains("recorded")) {
        let file = fs::File::open(folder.join("recording.jsonl.gz")).unwrap();
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let whole = accusations(&lines);
        for end in 1..lines.len() {
            let more = Vec::from_iter(accusations(&lines[..end]).difference(&whole).cloned());
            assert_eq!(more, [], "{name}, cut after line {end}");
            cuts += 1;
        }
    }
    assert!(cuts > 300, "{cuts}");
}
