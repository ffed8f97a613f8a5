//! The TUI in a real terminal.

use crate::lab::{APPLY, Vault, Workspace, config};
use crate::support::{Ran, TFWIRE, free_port, wait_until};

/// A server that is being killed may still hold its socket, so each has a new one.
struct Tmux<'a>(&'a Workspace, String);

impl<'a> Tmux<'a> {
    fn start(
        workspace: &'a Workspace,
        vault: &Vault,
        [columns, rows]: [&str; 2],
        command: &str,
    ) -> Self {
        let routing = vault.routing();
        let routing = shlex::try_join(routing.iter().map(String::as_str)).unwrap();
        let script = format!(
            "{TFWIRE} run --tui {routing} -- terraform {command}; echo status=$?; sleep 120"
        );
        let tmux = Self(workspace, format!("{}.socket", free_port()));
        tmux.run(&[
            "new-session",
            "-d",
            "-x",
            columns,
            "-y",
            rows,
            "sh",
            "-c",
            &script,
        ])
        .expect(0);
        tmux
    }

    fn run(&self, args: &[&str]) -> Ran {
        Ran::of(
            self.0
                .command("tmux")
                .env("LANG", "C.UTF-8")
                .args(["-u", "-S", &self.1])
                .args(args),
        )
    }

    fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat()).expect(0);
    }

    #[track_caller]
    fn await_text(&self, text: &str) {
        wait_until(text, || {
            self.run(&["capture-pane", "-p", "-J", "-S", "-"])
                .stdout
                .contains(text)
        });
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                self.run(&["capture-pane", "-p"]).stdout.as_bytes(),
            );
        }
        self.run(&["kill-server"]);
    }
}

#[test]
fn an_apply_is_approved_in_the_pane_and_its_fault_is_on_screen() {
    for (columns, rows) in [("80", "24"), ("200", "50")] {
        let (vault, workspace) = (Vault::start(), Workspace::new(&config("vault-typo")));
        let tmux = Tmux::start(&workspace, &vault, [columns, rows], "apply");
        tmux.await_text("Enter a value:");

        tmux.press(&["Tab", "q"]);
        tmux.await_text("The command is still running");
        tmux.press(&["Escape"]);
        tmux.await_text("t command");
        tmux.press(&["t", "yes", "Enter"]);
        tmux.await_text("exit 0");
        tmux.await_text("2 of 2 done");
        tmux.await_text("the provider sent `min_encryption_versoin`");
        tmux.press(&["n", "e", "e"]);
        tmux.press(&["3"]);
        tmux.await_text("vault_transit_secret_backend_key.orders");
        tmux.press(&["2", "g", "Enter"]);
        tmux.await_text("← did you mean `min_encryption_version`?");

        tmux.press(&["q"]);
        tmux.await_text("status=0");
        tmux.await_text("Apply complete!");
        tmux.await_text("error[misspelled-field]");
    }
}

#[test]
fn a_live_plan_answers_each_question_within_three_keys() {
    let (vault, workspace) = (Vault::start(), Workspace::new(&config("vault-dirty")));
    Ran::of(&mut workspace.through(&["run"], &vault.routing(), &APPLY)).expect(0);
    for size in [["80", "24"], ["160", "50"]] {
        let questions: [(&[&str], &str); 3] = [
            (&["Tab", "3"], "will change"),
            (&["Tab", "3", "Enter"], "Response"),
            (&["Tab", "4", "o"], "Timeline, slowest first"),
        ];
        for (keys, answer) in questions {
            let tmux = Tmux::start(&workspace, &vault, size, "plan");
            tmux.await_text("exit 0");
            tmux.await_text("Findings (4)");
            tmux.press(keys);
            tmux.await_text(answer);
        }
    }
}
