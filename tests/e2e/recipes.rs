//! The shell steps of the manual's recipes for CI, as they are written there.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::lab::{APPLY, VAULT_TOKEN, Vault, Workspace, lab};
use crate::support::{Ran, TFWIRE};

const MANUAL: &str = include_str!("../../docs/ci.md");

/// A configuration whose plan never comes clean, and what a CI system gives its steps.
struct Job {
    workspace: Workspace,
    vault: Vault,
}

impl Job {
    fn new() -> Self {
        let vault = Vault::start();
        let workspace = Workspace::new(&format!(
            r#"
            terraform {{
              required_providers {{ vault = {{ source = "hashicorp/vault" }} }}
            }}
            provider "vault" {{
              address = "https://localhost:{}"
              token   = "{VAULT_TOKEN}"
            }}
            resource "vault_mount" "pki" {{
              path = "pki"
              type = "pki"
            }}
            resource "vault_pki_secret_backend_role" "web" {{
              backend = vault_mount.pki.path
              name    = "web"
              ttl     = "24h"
            }}"#,
            vault.port
        ));
        let job = Self { workspace, vault };
        let terraform = lab("terraform/bin/terraform");
        job.step("mkdir bin release temp pages").expect(0);
        symlink(TFWIRE, job.workspace.path("release/tfwire")).unwrap();
        for name in ["terraform-bin", "terraform1.15.5"] {
            symlink(&terraform, job.workspace.path(&format!("bin/{name}"))).unwrap();
        }
        job.step(&format!(
            "tar -czf release.tar.gz release && touch path && {}",
            APPLY.join(" ")
        ))
        .expect(0);
        job
    }

    fn step(&self, script: &str) -> Ran {
        let mut shell = self.workspace.command("sh");
        let path = |name| self.workspace.path(name).display().to_string();
        let added = std::fs::read_to_string(path("path"))
            .unwrap_or_default()
            .replace('\n', ":");
        shell.envs([
            (
                "PATH",
                format!(
                    "{added}{}:{}:/usr/bin:/bin",
                    path("bin"),
                    lab("terraform/bin").display()
                ),
            ),
            ("VAULT_CACERT", self.vault.ca()),
            (
                "TFWIRE_ARCHIVE",
                format!("file://{}", path("release.tar.gz")),
            ),
            ("TERRAFORM_CLI_PATH", path("bin")),
            ("RUNNER_TEMP", path("temp")),
            ("GITHUB_PATH", path("path")),
            ("GITHUB_STEP_SUMMARY", path("summary.md")),
            ("PLANFILE", path("default.tfplan")),
            ("TFWIRE_PAGES", path("pages")),
        ]);
        shell.envs([
            ("ATLANTIS_TERRAFORM_VERSION", "1.15.5"),
            ("BASE_REPO_NAME", "shop"),
            ("PULL_NUM", "7"),
            ("REPO_REL_DIR", "a/b"),
            ("WORKSPACE", "default"),
        ]);
        Ran::of(shell.args(["-c", script]))
    }

    /// The script fails over the finding, which `shows_it` then looks for, and passes once that is accepted.
    fn fails_only_on_new_findings(&self, run: impl Fn() -> Ran, shows_it: impl Fn(&Ran)) {
        shows_it(&run().expect(3));
        self.step(&format!("{TFWIRE} check --format ignore >> tfwire.toml"))
            .expect(0);
        run().expect(0);
    }

    #[track_caller]
    fn assert_names_the_finding(&self, file: &str) {
        let text = self.workspace.read(file);
        assert!(
            text.contains("normalized-value") && !text.contains(VAULT_TOKEN),
            "{file}: {text}"
        );
    }
}

fn recipe(heading: &str) -> Value {
    let (_, section) = MANUAL.split_once(&format!("## {heading}\n")).unwrap();
    let (_, block) = section.split_once("```yaml\n").unwrap();
    serde_saphyr::from_str(block.split_once("```").unwrap().0).unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .filter_map(|item| item.as_str().or(item["run"].as_str()))
        .collect()
}

#[test]
fn github_actions_with_its_wrapper() {
    let (job, recipe) = (Job::new(), recipe("GitHub Actions"));
    let wrapper = format!(
        "#!{}\nimport os, subprocess, sys\nsys.exit(subprocess.call([os.environ['TERRAFORM_CLI_PATH'] + '/terraform-bin'] + sys.argv[1:]))\n",
        lab("moto/bin/python3").display()
    );
    job.workspace.write_program("bin/terraform", &wrapper);
    let [install, init, plan, report] = texts(&recipe["jobs"]["plan"]["steps"])[..] else {
        panic!("{recipe}")
    };
    let step = |script| job.step(&format!("set -e\n{script}"));
    step(install).expect(0);
    step(init).expect(0);
    job.fails_only_on_new_findings(
        || step(plan),
        |_| {
            step(report).expect(0);
            job.assert_names_the_finding("summary.md");
            job.assert_names_the_finding("tfwire.html");
        },
    );
}

#[test]
fn gitlab() {
    let (job, recipe) = (Job::new(), recipe("GitLab CI"));
    let script = |name: &str| {
        job.step(&format!(
            "set -e\n{}",
            texts(&recipe["plan"][name]).join("\n")
        ))
    };
    job.fails_only_on_new_findings(
        || script("script"),
        |_| {
            script("after_script").expect(0);
            let artifacts = &recipe["plan"]["artifacts"];
            for file in [&artifacts["paths"][0], &artifacts["reports"]["junit"]] {
                job.assert_names_the_finding(file.as_str().unwrap());
            }
        },
    );
}

#[test]
fn atlantis() {
    let (job, recipe) = (Job::new(), recipe("Atlantis"));
    job.workspace.write(
        "path",
        format!("{}\n", job.workspace.path("release").display()),
    );
    let ["init", plan] = texts(&recipe["workflows"]["default"]["plan"]["steps"])[..] else {
        panic!("{recipe}")
    };
    job.fails_only_on_new_findings(
        || job.step(plan),
        |ran| {
            assert!(ran.stderr.contains("normalized-value"), "{ran:?}");
            job.assert_names_the_finding("pages/shop-7-a-b-default.html");
            assert!(!job.workspace.path("default.tfplan").exists());
        },
    );
    assert!(job.workspace.path("default.tfplan").exists());
}
