//! The ways in which Terraform is started, and in which it starts another.

use std::fs;

use super::*;

/// `install` gets the real program, fills `bin` outside the workspace, and returns the command's
/// name. That folder is all that `PATH` has beside the system's.
fn typo_is_found_behind(program: &'static str, install: impl Fn(&mut Stack, &str) -> String) {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let blocks = vault_typo(stack, &vault, "vault.lab.test", "");
        stack.install_root(&fs::read_to_string(vault.ca()).unwrap());
        stack.configure(&(around("true") + &blocks));
        stack.init();
        fs::create_dir(stack.outside.path("bin")).unwrap();
        let name = install(stack, &by_path(stack));
        let path = format!("{}:/usr/bin:/bin", stack.outside.path("bin").display());
        stack.variables.push(("PATH", path));
        stack.spawn(&[&name, "apply", "-auto-approve"])
    };
    row_on(program, 0, &play, &has_found_the_typo);
}

/// As a file of its own, so that no link gives its name away.
fn install_as(stack: &Stack, real: &str, name: &str) -> String {
    let path = stack.outside.path(name);
    if fs::hard_link(real, &path).is_err() {
        crate::support::install_program(real.as_ref(), &path);
    }
    path.display().to_string()
}

/// The actions' wrappers are in JavaScript. This one finds the program as they do, and is no shell script either.
#[test]
fn githubs_actions_wrap_the_program() {
    for (program, variable) in [
        ("terraform", "TERRAFORM_CLI_PATH"),
        ("tofu", "TOFU_CLI_PATH"),
    ] {
        typo_is_found_behind(program, |stack, real| {
            install_as(stack, real, &format!("bin/{program}-bin"));
            let wrapper = format!(
                "#!{}\nimport os, subprocess, sys\nsys.exit(subprocess.call([os.environ['{variable}'] + '/{program}-bin'] + sys.argv[1:]))\n",
                lab("moto/bin/python3").display()
            );
            (stack.outside).write_program(&format!("bin/{program}"), &wrapper);
            let folder = stack.outside.path("bin").display().to_string();
            stack.variables.push((variable, folder));
            program.into()
        });
    }
}

#[test]
fn the_program_has_another_name_and_is_given_by_its_path() {
    typo_is_found_behind("tofu", |stack, real| install_as(stack, real, "iac"));
}

#[test]
fn a_workflow_of_atlantis_runs_a_versioned_name() {
    typo_is_found_behind("terraform", |stack, real| {
        install_as(stack, real, "bin/terraform1.15.5");
        let step = "#!/bin/sh\nterraform$ATLANTIS_TERRAFORM_VERSION \"$@\"\n";
        stack.outside.write_program("bin/step", step);
        (stack.variables).push(("ATLANTIS_TERRAFORM_VERSION", "1.15.5".into()));
        "step".into()
    });
}

/// The apply fails unless it gets the script's environment, and its `init` would if it were tapped.
#[test]
fn a_script_hands_over_to_the_real_program() {
    for (program, name, script) in [
        (
            "terraform",
            "terraform",
            "#!/bin/sh -eu\nexport TF_VAR_given=\nrm -r .terraform/providers\nREAL init\nexec REAL \"$@\"\n",
        ),
        (
            "tofu",
            "deploy",
            "#!/usr/bin/env bash\nTF=\"$(dirname \"${BASH_SOURCE[0]}\")/real\"\nTF_VAR_given= $TF \"$@\" &\nwait $!\n",
        ),
    ] {
        typo_is_found_behind(program, |stack, real| {
            stack.workspace.write("given.tf", "variable \"given\" {}");
            let script = script.replace("REAL", &install_as(stack, real, "bin/real"));
            stack.outside.write_program(&format!("bin/{name}"), &script);
            name.into()
        });
    }
}

/// The inner one needs another version of the provider, which it could not install below the tap.
#[test]
fn python_and_make_in_provisioners_run_another_terraform_by_its_path() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let inner = stack.provider(6) + &member("inner", "");
        stack.workspace.write("inner/main.tf", inner);
        let real = by_path(stack);
        let makefile = format!("all:\n\t{real} -chdir=inner apply -auto-approve\n");
        stack.workspace.write("Makefile", makefile);
        let python = format!(
            r#"locals {{ python = path.root == "" ? "python.exe" : "python3" }}
               resource "terraform_data" "first" {{
                 provisioner "local-exec" {{
                   interpreter = [local.python, "-c"]
                   command     = "import subprocess; subprocess.check_call(['{real}', '-chdir=inner', 'init'])"
                 }}
                 provisioner "local-exec" {{ command = "make && python3 -c pass" }}
               }}
            "#
        );
        stack.install_root(&fs::read_to_string(vault.ca()).unwrap());
        let blocks = vault_typo(stack, &vault, "vault.lab.test", "");
        start(stack, &(around("true") + &python + &blocks), &APPLY)
    };
    row(0, play, has_found_the_typo);
}

#[test]
fn terraform_is_older_than_the_tap_needs() {
    let play = |stack: &mut Stack| {
        let old = lab("terraform0/bin/terraform").display().to_string();
        let server = "resource \"acme_server\" \"web\" {\n name = \"web\"\n size = \"small\"\n backups = false\n}\n";
        stack.configure(&(member("a", "") + &member("b", "") + server));
        let state = format!("http://state.test:{}/state", stack.backend.plain.port());
        let init = ["init", &format!("-backend-config=address={state}")];
        crate::support::Ran::of(stack.command(&old).args(init)).expect(0);
        stack.variables.push(("ACME_BUG", "omitempty".into()));
        add_option(stack, "--keep-values".into());
        stack.spawn(&[&old, "apply", "-auto-approve"])
    };
    row_on("terraform", 0, &play, &|stack| {
        let output = stack.output();
        let (before, after) = output.split_once("Creating...").unwrap();
        assert!(before.contains("is not tapped: that needs Terraform 1.0, and this is 0.13.7"));
        assert!(after.contains("[dropped-value]") && after.contains("backups"));
    });
}
