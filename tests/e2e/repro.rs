//! The maintainer's loop: a user exports a reproduction, and a stranger replays it from its folder alone.

use std::fs;

use crate::acme::{Acme, CLIENT_SECRET, development_overrides, provider_blocks};
use crate::lab::{APPLY, Moto, VAULT_TOKEN, Vault, Workspace, config};
use crate::support::Ran;

const RUN: [&str; 4] = ["run", "--record", "r.jsonl", "--overwrite"];
const FILES: [&str; 4] = [
    "main.tf",
    "terraform.tfstate",
    "recording.jsonl",
    "README.md",
];

/// The exported folder's files, in the order of `FILES`.
struct Reproduction([String; 4]);

impl Reproduction {
    fn export(user: Workspace, options: &[&str], secret: &str) -> Self {
        let export = ["export", "r.jsonl", "--format", "repro", "--output", "bug"];
        user.run(&[&export, options].concat()).expect(0);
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

    fn replay_with_the_release(&self) -> Ran {
        let stranger = self.unpack();
        Ran::of(stranger.command("terraform").arg("init")).expect(0);
        let ran = self.replay(&stranger, &[], "").expect(0);
        assert!(ran.stderr.contains("and missed 0."), "{ran:?}");
        ran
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
            let maintainer = reproduction.unpack();
            maintainer.write("tfrc", development_overrides(protocol));
            reproduction.replay(&maintainer, options, bug).stderr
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
        let maintainer = reproduction.unpack();
        maintainer.write("tfrc", development_overrides(5));
        let shown = reproduction.replay(&maintainer, &[], bug).expect(0).stderr;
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

#[test]
fn an_instance_in_a_module_replays_under_the_aws_provider() {
    let (moto, user) = (Moto::start(), Workspace::empty());
    let provider = config("aws");
    let (provider, _) = provider.split_once("\nresource ").unwrap();
    let call = "module \"shop\" {\n source = \"./shop\"\n for_each = toset([\"eu\", \"us\"])\n name = each.key\n}\n";
    user.write("main.tf", format!("{provider}\n{call}"));
    user.write(
        "shop/main.tf",
        "variable \"name\" {}\nresource \"aws_iam_role\" \"app\" {\n name = \"app-${var.name}\"\n tags = { Shop = var.name }\n \
         assume_role_policy = jsonencode({ Version = \"2012-10-17\", Statement = [{ Effect = \"Allow\", Action = \"sts:AssumeRole\", Principal = { Service = \"ec2.amazonaws.com\" } }] })\n}\n",
    );
    Ran::of(user.command("terraform").arg("init")).expect(0);
    Ran::of(&mut user.through(&RUN, &moto.routing(), &APPLY)).expect(0);
    drop(moto);
    let only = ["--resource", "module.shop[\"eu\"].aws_iam_role.app"];
    let reproduction = Reproduction::export(user, &only, "fake-secret-key");
    assert!(!reproduction.0.concat().contains("app-us"));
    let ran = reproduction.replay_with_the_release();
    assert!(ran.stdout.contains("Resources: 1 added"), "{ran:?}");
}
