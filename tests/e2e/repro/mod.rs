//! The maintainer's loop: a user exports a reproduction, and a stranger replays it from its folder alone.

mod planted;
mod providers;
mod reruns;
mod verdicts;

use std::fs;

use crate::acme::{Acme, CLIENT_SECRET, development_overrides, provider_blocks};
use crate::lab::{APPLY, VAULT_TOKEN, Vault, Workspace, config};
use crate::support::{Ran, TFWIRE};

const RUN: [&str; 4] = ["run", "--record", "r.jsonl", "--overwrite"];
const EXPORT: [&str; 6] = ["export", "r.jsonl", "--format", "repro", "--output", "bug"];
const SUCCEEDED: &str = "was replayed, and the command succeeded.\n";
const FILES: [&str; 4] = [
    "main.tf",
    "terraform.tfstate",
    "recording.jsonl",
    "README.md",
];

/// The exported folder's files, in the order of `FILES`.
struct Reproduction([String; 4]);

impl Reproduction {
    /// With no Terraform at hand.
    fn export(user: Workspace, options: &[&str], secret: &str) -> Self {
        let said = user.run(&[&EXPORT, options].concat()).expect(0).stderr;
        let reproduction = Self::take(&user, secret);
        for text in [&said, &reproduction.0[3]] {
            assert!(
                text.contains("was not tried, and may not replay: terraform is not on PATH"),
                "{text}"
            );
        }
        reproduction
    }

    /// Returns what the export said, which the README says too.
    fn export_and_try(
        user: &Workspace,
        options: &[&str],
        bug: &str,
        secret: &str,
    ) -> (Self, String) {
        let mut export = user.command(TFWIRE);
        let said = Ran::of(export.args(EXPORT).args(options).env("ACME_BUG", bug))
            .expect(0)
            .stderr;
        let (reproduction, (_, said)) = (
            Self::take(user, secret),
            said.split_once("the folder ").unwrap(),
        );
        assert!(
            said.lines()
                .all(|line| reproduction.0[3].contains(line.trim())),
            "{said}"
        );
        fs::remove_dir_all(user.path("bug")).unwrap();
        (reproduction, said.to_owned())
    }

    fn take(user: &Workspace, secret: &str) -> Self {
        assert_eq!(fs::read_dir(user.path("bug")).unwrap().count(), FILES.len());
        let files = FILES.map(|name| user.read(&format!("bug/{name}")));
        let folder = user.path("").display().to_string();
        for private in [secret, folder.trim_end_matches('/')] {
            assert!(!files.concat().contains(private), "{private}");
        }
        Self(files)
    }

    fn unpack(&self) -> Workspace {
        let stranger = Workspace::empty();
        for (name, content) in FILES.iter().zip(&self.0) {
            stranger.write(name, content);
        }
        stranger
    }

    /// Runs the README's `tfwire` command.
    fn replay(&self, stranger: &Workspace, options: &[&str], bug: &str) -> Ran {
        let line = self.0[3]
            .lines()
            .find_map(|line| line.strip_prefix("tfwire "));
        let (replay, command) = line.unwrap().split_once(" -- ").unwrap();
        let [replay, command] = [replay, command].map(|words| Vec::from_iter(words.split(' ')));
        let mut command = stranger.through(&[&replay, options].concat(), &[], &command);
        Ran::of(command.env("ACME_BUG", bug))
    }

    /// With the test provider in `dev_overrides`.
    fn replay_with_a_build(&self, protocol: u8, options: &[&str], bug: &str) -> Ran {
        let maintainer = self.unpack();
        maintainer.write("tfrc", development_overrides(protocol));
        self.replay(&maintainer, options, bug)
    }

    fn replay_with_the_release(&self) -> Ran {
        let stranger = self.unpack();
        Ran::of(stranger.command("terraform").arg("init")).expect(0);
        let ran = self.replay(&stranger, &[], "").expect(0);
        assert!(ran.stderr.contains("and missed 0."), "{ran:?}");
        ran
    }
}

/// The test provider with its API, and a user who records each command in `r.jsonl`.
struct Reporter {
    api: Acme,
    user: Workspace,
    protocol: u8,
}

impl Reporter {
    fn new(protocol: u8) -> Self {
        let (api, user) = (Acme::start(), Workspace::empty());
        user.write("tfrc", development_overrides(protocol));
        Self {
            api,
            user,
            protocol,
        }
    }

    fn configure(&self, resources: &str) -> &Self {
        self.user
            .write("main.tf", provider_blocks(self.protocol) + resources);
        self
    }

    fn run(&self, bug: &str, arguments: &str) -> Ran {
        let command = Vec::from_iter(["terraform"].into_iter().chain(arguments.split(' ')));
        Ran::of(
            self.user
                .through(&RUN, &self.api.routing(), &command)
                .env("ACME_BUG", bug),
        )
    }

    fn export(&self, options: &[&str], bug: &str) -> (Reproduction, String) {
        Reproduction::export_and_try(&self.user, options, bug, CLIENT_SECRET)
    }
}

fn server(settings: &str) -> String {
    format!(
        "resource \"acme_server\" \"web\" {{\n name = \"web\"\n {settings}\n}}\n\
         resource \"acme_queue\" \"bystander\" {{\n name = \"bystander\"\n}}\n"
    )
}

#[test]
fn a_bug_in_a_create_an_update_and_a_read_is_reproduced_and_then_seen_to_be_gone() {
    let (small, large) = ("size = \"small\"", "size = \"large\"");
    let cases = [
        (
            "omitempty",
            "dropped-value",
            vec![format!("{small}\n backups = false")],
            "now sends `backups: false`",
        ),
        (
            "missing-has-change",
            "dropped-value",
            vec![small.into(), large.into()],
            "size: \"large\"`",
        ),
        (
            "read-wrong-unit",
            "misread-value",
            vec![format!("{small}\n memory_gb = 2")],
            "",
        ),
    ];
    for (protocol, (bug, rule, steps, change)) in [5, 6]
        .into_iter()
        .flat_map(|own| cases.iter().map(move |case| (own, case)))
    {
        let (api, user) = (Acme::start(), Workspace::new(&provider_blocks(protocol)));
        for settings in steps {
            user.write("main.tf", provider_blocks(protocol) + &server(settings));
            Ran::of(
                user.through(&RUN, &api.routing(), &APPLY)
                    .env("ACME_BUG", bug),
            );
        }
        drop(api);
        let reproduction = Reproduction::export(user, &[], CLIENT_SECRET);
        assert!(!reproduction.0[..3].concat().contains("bystander"));

        let replay = |options: &[&str], bug| {
            reproduction
                .replay_with_a_build(protocol, options, bug)
                .stderr
        };
        let (shown, fixed) = (replay(&[], bug), replay(&["--lenient"], ""));
        let finding = format!("{rule} in acme_server.web");
        assert!(
            shown.contains(": 1 still there.") && shown.contains(&finding),
            "{bug}: {shown}"
        );
        assert!(
            fixed.contains(": 1 gone.") && fixed.contains(change),
            "{bug}: {fixed}"
        );
        if *bug == "omitempty" {
            let maintainer = reproduction.unpack();
            maintainer.write("tfrc", development_overrides(protocol));
            maintainer.write("main.tf", reproduction.0[0].replace("backups", "# backups"));
            let unset = reproduction.replay(&maintainer, &[], bug).stderr;
            assert!(unset.contains(": 1 not reached."), "{unset}");
        }
        assert!(!fixed.contains("blame: api"), "{bug}: {fixed}");
    }
}

#[test]
fn a_read_bug_that_a_plan_shows_is_reproduced_from_the_prior_state() {
    let (api, user) = (
        Acme::start(),
        Workspace::new(&(provider_blocks(5) + &server("size = \"small\"\n memory_gb = 2"))),
    );
    Ran::of(&mut user.through(&RUN, &api.routing(), &APPLY)).expect(0);
    let mut plan = user.through(&RUN, &api.routing(), &["terraform", "plan"]);
    Ran::of(plan.env("ACME_BUG", "read-wrong-unit")).expect(0);
    let reproduction = Reproduction::export(user, &[], CLIENT_SECRET);
    for (bug, fate) in [("read-wrong-unit", ": 1 still there."), ("", ": 1 gone.")] {
        let shown = reproduction
            .replay_with_a_build(5, &[], bug)
            .expect(0)
            .stderr;
        assert!(shown.contains(fate), "{shown}");
    }
}

#[test]
fn vaults_typo_replays_from_its_folder_and_from_a_cut_recording() {
    let (vault, user) = (Vault::start(), Workspace::new(&config("vault-typo")));
    Ran::of(&mut user.through(&RUN, &vault.routing(), &APPLY)).expect(0);
    drop(vault);
    let key = "vault_transit_secret_backend_key.orders";
    let cut = user
        .run(&["export", "r.jsonl", "--format", "jsonl", "--resource", key])
        .expect(0)
        .stdout;
    let mut reproduction = Reproduction::export(user, &[], VAULT_TOKEN);
    for recording in [reproduction.0[2].clone(), cut] {
        reproduction.0[2] = recording;
        let shown = reproduction.replay_with_the_release().stderr;
        assert!(
            shown.contains(&format!("still there  misspelled-field in {key}")),
            "{shown}"
        );
    }
}
