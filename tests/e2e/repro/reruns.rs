//! What a reproduction needs beside a resource's values, and what its trial says.

use super::*;

const ALIAS: &str =
    "resource \"acme_alias\" \"www\" {\n name = \"www\"\n target = \"shop.example.com\"\n}\n";

#[test]
fn a_replacement_by_option_or_taint_and_an_ignored_change_replay_without_the_provisioner() {
    let reporter = Reporter::new(6);
    let mark = reporter.user.path("provisioned");
    let queue = |description: &str, delay: u8| {
        format!(
            "resource \"acme_queue\" \"q\" {{\n name = \"orders\"\n description = {description:?}\n delay_seconds = {delay}\n \
             lifecycle {{\n ignore_changes = [description]\n }}\n provisioner \"local-exec\" {{\n command = \"touch {}\"\n }}\n}}\n",
            mark.display()
        )
    };
    let export = |file: usize, text: &str| {
        let _ = fs::remove_file(&mark);
        let (reproduction, said) = reporter.export(&["--resource", "acme_queue.q"], "");
        assert_eq!(said, SUCCEEDED);
        assert!(
            reproduction.0[file].contains(text) && !mark.exists(),
            "{}",
            reproduction.0[file]
        );
    };
    reporter
        .configure(&queue("First", 1))
        .run("", "apply -auto-approve")
        .expect(0);
    reporter
        .configure(&queue("Second", 2))
        .run("", "apply -auto-approve -refresh=false")
        .expect(0);
    export(0, "ignore_changes = [description]");
    reporter
        .run(
            "",
            "apply -auto-approve -replace=acme_queue.q -target=acme_queue.q",
        )
        .expect(0);
    assert!(
        mark.exists()
            && reporter
                .user
                .read("r.jsonl")
                .contains("-target=acme_queue.q")
    );
    export(3, "-replace=acme_queue.q");
    reporter.run("", "taint acme_queue.q").expect(0);
    reporter.run("", "apply -auto-approve").expect(0);
    export(1, "tainted");
}

#[test]
fn an_import_by_command_and_by_block_and_a_state_upgrade_replay_with_their_block() {
    let reporter = Reporter::new(5);
    reporter
        .api
        .console("PUT", "/v1/aliases/www", r#"{"target":"shop.example.com"}"#);
    let import = "import {\n to = acme_alias.www\n id = \"www\"\n}\n";
    for (bug, more, command) in [
        ("import-id-unused", "", "import acme_alias.www www"),
        ("import-id-unused", import, "plan"),
        ("broken-upgrade", "", "plan"),
    ] {
        reporter.configure(&format!("{ALIAS}{more}"));
        if bug == "broken-upgrade" {
            reporter.run("", "apply -auto-approve").expect(0);
        }
        reporter.run(bug, command).expect(1);
        let (reproduction, said) = reporter.export(&[], bug);
        assert!(
            said.contains("needs the reporter's value of ACME_BUG"),
            "{said}"
        );
        let [main, _, recording, readme] = &reproduction.0;
        assert!(
            main.contains("target = \"shop.example.com\"") && !recording.contains(bug),
            "{main}"
        );
        assert!(
            readme.contains(&format!("-- terraform {command}\n")),
            "{readme}"
        );
    }
}

#[test]
fn a_refused_login_is_reproduced() {
    let reporter = Reporter::new(6);
    let wrong = provider_blocks(6).replace(CLIENT_SECRET, "fake-expired-secret");
    reporter.user.write("main.tf", wrong + ALIAS);
    reporter.run("", "apply -auto-approve").expect(1);
    let (reproduction, said) = reporter.export(&[], "");
    assert!(
        said.starts_with("was replayed, and reproduces 1 of 1 finding.")
            && said.contains("invalid_client"),
        "{said}"
    );
    assert!(!reproduction.0.concat().contains("expired"));
}

#[test]
fn a_folder_that_does_not_replay_says_what_is_missing() {
    let reporter = Reporter::new(5);
    let queue = "resource \"acme_queue\" \"q\" {\n name = \"orders\"\n delay_seconds = 3600\n}\n";
    reporter
        .configure(queue)
        .run("", "apply -auto-approve")
        .expect(1);
    let recorded = reporter.user.read("r.jsonl");
    let kept = recorded
        .lines()
        .filter(|line| !line.contains("/v1/account"));
    reporter.user.write(
        "r.jsonl",
        String::from_iter(kept.map(|line| format!("{line}\n"))),
    );
    let (_, said) = reporter.export(&[], "");
    for text in [
        "reproduces 0 of 1",
        "NOT reproduced: api-error in acme_queue.q",
        "missing: an answer to GET /v1/account",
    ] {
        assert!(said.contains(text), "{said}");
    }
    assert!(
        reporter
            .export(&["--no-try"], "")
            .1
            .starts_with("was not tried")
    );
}

#[test]
fn a_provider_that_runs_programs_is_not_tried() {
    let user =
        Workspace::new("data \"external\" \"e\" {\n program = [\"sh\", \"-c\", \"exit 1\"]\n}\n");
    Ran::of(&mut user.through(&RUN, &[], &APPLY)).expect(1);
    let (_, said) =
        Reproduction::export_and_try(&user, &["--resource", "data.external.e"], "", CLIENT_SECRET);
    assert!(
        said.starts_with("was not tried") && said.contains("run its programs"),
        "{said}"
    );
}

#[test]
fn a_finding_that_stands_for_several_instances_is_told_of_the_named_one_alone() {
    let reporter = Reporter::new(5);
    let queues = "resource \"acme_queue\" \"q\" {\n for_each = toset([\"north\", \"south\"])\n name = each.key\n delay_seconds = 3600\n}\n";
    let ran = reporter
        .configure(queues)
        .run("", "apply -auto-approve")
        .expect(1);
    assert!(ran.stderr.contains("--> also"), "{ran:?}");
    for (own, other) in [("north", "south"), ("south", "north")] {
        let (reproduction, said) =
            reporter.export(&["--resource", &format!("acme_queue.q[\"{own}\"]")], "");
        assert!(
            said.contains("reproduces 1 of 1") && reproduction.0[3].contains("error[api-error]"),
            "{said}"
        );
        assert!(
            !reproduction.0.concat().contains(other),
            "{}",
            reproduction.0[3]
        );
    }
}

#[test]
fn a_run_of_opentofu_is_tried_with_opentofu() {
    let reporter = Reporter::new(6);
    reporter.configure(&server("size = \"small\"\n backups = false"));
    let apply = ["tofu", "apply", "-auto-approve"];
    let mut command = reporter.user.through(&RUN, &reporter.api.routing(), &apply);
    Ran::of(command.env("ACME_BUG", "omitempty"));
    let (reproduction, said) = reporter.export(&[], "omitempty");
    assert!(said.contains("and is reproduced with that"), "{said}");
    assert!(reproduction.0[3].contains(" -- tofu apply"));
}
