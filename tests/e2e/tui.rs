//! The TUI in a real terminal.

use crate::lab::{Vault, Workspace, config};
use crate::support::{Ran, TFWIRE, wait_until};

struct Tmux<'a>(&'a Workspace);

impl Tmux<'_> {
    fn run(&self, args: &[&str]) -> Ran {
        Ran::of(
            self.0
                .command("tmux")
                .env("LANG", "C.UTF-8")
                .args(["-u", "-S", "tmux.socket"])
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
        let routing = vault.routing();
        let routing = shlex::try_join(routing.iter().map(String::as_str)).unwrap();
        let script =
            format!("{TFWIRE} run --tui {routing} -- terraform apply; echo status=$?; sleep 120");
        let tmux = Tmux(&workspace);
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
        tmux.await_text("Enter a value:");

        tmux.press(&["Tab", "q"]);
        tmux.await_text("The command is still running");
        tmux.press(&["Escape"]);
        tmux.await_text("t command");
        tmux.press(&["t", "yes", "Enter"]);
        tmux.await_text("exit 0");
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
