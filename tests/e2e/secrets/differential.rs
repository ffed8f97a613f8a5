//! Generates configurations, and has `terraform show -json` judge what is sensitive in them.

use aho_corasick::AhoCorasick;

use super::forms::FORMS;
use super::*;
use crate::stack::{Stack, tfwire};

/// Where a sensitive value comes from. `N` is the resource's number and `§` the value. Each has
/// what it declares, and then the expression.
const SOURCES: &[(&str, &str)] = &[
    (
        "variable \"vN\" {\n default = \"§\"\n sensitive = true\n}",
        "var.vN",
    ),
    (
        "variable \"environmentN\" { sensitive = true }",
        "var.environmentN",
    ),
    ("variable \"optionN\" { sensitive = true }", "var.optionN"),
    ("variable \"fileN\" { sensitive = true }", "var.fileN"),
    (
        "variable \"vN\" {\n default = { a = [\"§\"] }\n sensitive = true\n}",
        "var.vN.a[0]",
    ),
    ("", "sensitive(\"§\")"),
    (
        "locals { lN = { a = sensitive(\"§\"), b = \"x\" } }",
        "local.lN.a",
    ),
    (
        "module \"mN\" {\n source = \"./child\"\n open = \"§\"\n}",
        "module.mN.hidden",
    ),
    (
        "module \"mN\" {\n source = \"./child\"\n count = 1\n closed = \"§\"\n}",
        "module.mN[0].passed",
    ),
    (
        "resource \"random_password\" \"pN\" {\n length = 20\n special = false\n}",
        "random_password.pN.result",
    ),
    (
        "resource \"acme_server\" \"oN\" {\n name = \"oN\"\n size = \"small\"\n description = sensitive(\"§\")\n}",
        "acme_server.oN.description",
    ),
    (
        "resource \"terraform_data\" \"dN\" { input = sensitive(\"§\") }",
        "terraform_data.dN.input",
    ),
    ("", "data.vault_generic_secret.seeded.data.kN"),
];
const PUBLIC_SOURCES: &[(&str, &str)] = &[
    ("variable \"vN\" { default = \"§\" }", "var.vN"),
    (
        "locals { lN = { a = sensitive(\"x\"), b = \"§\" } }",
        "local.lN.b",
    ),
    (
        "module \"mN\" {\n source = \"./child\"\n public = \"§\"\n}",
        "module.mN.shown",
    ),
    (
        "resource \"random_id\" \"iN\" { byte_length = 10 }",
        "random_id.iN.hex",
    ),
];
/// Where in a server the expression `@` goes.
const PLACES: &[&str] = &[
    "description = @",
    "labels = {\n a = @\n b = \"§\"\n}",
    "labels = merge({ b = \"§\" }, {\n a = @\n})",
    "for_each = { one = {\n text = @\n note = \"§\"\n} }\n description = each.value.text\n labels = { b = each.value.note }",
];
const CHILD: &str = r#"
    variable "open" { default = "" }
    variable "closed" {
      default   = ""
      sensitive = true
    }
    variable "public" { default = "" }
    output "shown" { value = var.public }
    output "passed" { value = var.closed }
    output "hidden" {
      value     = var.open
      sensitive = true
    }"#;

struct Lab {
    stack: Stack,
    _vault: Vault,
    /// The blocks that every step has.
    head: String,
    resources: String,
    options: Vec<String>,
}

impl Lab {
    /// Each form gets a sensitive source and a public one. Odd seeds keep the state in a backend.
    fn new(program: &'static str, seed: usize) -> Self {
        let (mut stack, vault) = (Stack::new(program, false), Vault::start());
        let mut fakes = Fakes {
            state: seed as u64,
            ..Fakes::default()
        };
        let mut draw = || {
            fakes.draw(
                "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789",
                20,
            )
        };
        let (mut resources, mut options, mut in_file) = (String::new(), Vec::new(), String::new());
        let mut in_vault = vec!["kv".to_owned(), "put".into(), "secret/seeded".into()];
        for (number, form) in FORMS.iter().chain(FORMS).enumerate() {
            let sources = if number < FORMS.len() {
                SOURCES
            } else {
                PUBLIC_SOURCES
            };
            let (declaration, source) = sources[(number + seed) % sources.len()];
            let [declaration, source] =
                [declaration, source].map(|text| text.replace('N', &number.to_string()));
            let value = draw();
            match source.split_once('.').unwrap_or_default() {
                ("var", name) if name.starts_with("environment") => {
                    stack
                        .variables
                        .push((format!("TF_VAR_{name}").leak(), value.clone()));
                }
                ("var", name) if name.starts_with("option") => {
                    options.push(format!("-var={name}={value}"))
                }
                ("var", name) if name.starts_with("file") => {
                    in_file += &format!("{name} = {value:?}\n")
                }
                ("data", _) => in_vault.push(format!("k{number}={value}")),
                _ => {}
            }
            let expression = form
                .replace('§', &draw())
                .replace('@', &source.replace('§', &value));
            let place = PLACES[(number / 3 + seed) % PLACES.len()].replace('§', &draw());
            resources += &format!(
                "{}\nresource \"acme_server\" \"s{number}\" {{\n name = \"s{number}\"\n size = \"small\"\n {}\n}}\n",
                declaration.replace('§', &value),
                place.replace('@', &expression)
            );
        }
        vault.cli(&Vec::from_iter(in_vault.iter().map(String::as_str)));
        resources += "data \"vault_generic_secret\" \"seeded\" { path = \"secret/seeded\" }\n";
        stack.install_root(&fs::read_to_string(vault.ca()).unwrap());
        stack.variables.push((
            "VAULT_ADDR",
            format!("https://vault.lab.test:{}", vault.port),
        ));
        stack.variables.push(("VAULT_TOKEN", VAULT_TOKEN.into()));
        stack.variables.retain(|(name, _)| *name != "TMPDIR");
        let required = "required_providers {\n random = { source = \"hashicorp/random\" }\n vault = { source = \"hashicorp/vault\" }";
        let mut head = Workspace::with_full_sources(
            &stack.provider(5).replace("required_providers {", required),
        );
        if seed % 2 == 1 {
            head += "terraform {\n backend \"http\" {}\n}\n";
        }
        stack.workspace.write("child/main.tf", CHILD);
        stack.workspace.write("template.txt", "${strrev(word)}!");
        stack.workspace.write("a.auto.tfvars", in_file);
        stack
            .workspace
            .write("main.tf", format!("{head}{resources}"));
        stack.init();
        Self {
            stack,
            _vault: vault,
            head,
            resources,
            options,
        }
    }

    fn alone(&self, words: &[&str]) -> Ran {
        Ran::of(self.stack.command(self.stack.program).args(words)).expect(0)
    }

    fn with_options<'a>(&'a self, words: &[&'a str]) -> Vec<&'a str> {
        words
            .iter()
            .copied()
            .chain(self.options.iter().map(String::as_str))
            .collect()
    }

    /// Everything that tfwire wrote or can write of the command, by its place.
    fn run(&self, options: &[&str], words: &[&str]) -> Vec<(String, Vec<u8>)> {
        let (mut command, file) = (
            self.stack.command(tfwire()),
            self.stack.outside.path("r.jsonl"),
        );
        command
            .args(["run", "--notes", "--overwrite", "--record"])
            .arg(file)
            .args(options);
        command.args(["--", self.stack.program]).args(words);
        let (ran, temporary) = run_watching(&mut command, &self.stack.outside.path("tmp"));
        let ran = ran.expect(0);
        let recording = self.stack.outside.read("r.jsonl");
        let mut places = outputs(&recording);
        places.push(("stderr".into(), ran.stderr.into()));
        places.push(("the temporary folder".into(), temporary));
        places.insert(0, ("the recording".into(), recording.into()));
        places
    }

    fn judge(&self) -> Verdict {
        let mut verdict = Verdict::default();
        let state = self.alone(&["show", "-json"]).json();
        for resource in state["values"]["root_module"]["resources"]
            .as_array()
            .unwrap()
        {
            for name in ["description", "labels", "result", "input", "data"] {
                verdict.add(
                    &resource["values"][name],
                    &resource["sensitive_values"][name],
                );
            }
        }
        assert!(verdict.marked.len() >= FORMS.len() && verdict.public.len() >= FORMS.len());
        verdict
    }
}

#[derive(Default)]
struct Verdict {
    marked: Vec<String>,
    public: Vec<String>,
}

impl Verdict {
    fn add(&mut self, value: &Value, marks: &Value) {
        match value {
            Value::String(text) if text.len() < 8 => {}
            Value::String(text) if *marks == true => self.marked.push(text.clone()),
            Value::String(text) => self.public.push(text.clone()),
            Value::Object(members) => {
                for (key, member) in members {
                    self.add(member, if *marks == true { marks } else { &marks[key] });
                }
            }
            _ => {}
        }
    }

    /// Also looks for each long word of a value, since masking the rest of it would hide the whole.
    fn assert_no_leak(&self, places: &[(String, Vec<u8>)]) {
        let words = Regex::new("[A-Za-z0-9]{14,}").unwrap();
        let is_public = |word: &str| self.public.iter().any(|text| text.contains(word));
        let mut needles = Vec::from_iter(self.marked.iter().flat_map(|text| escaped(text)));
        for found in self
            .marked
            .iter()
            .flat_map(|text| words.find_iter(text.as_bytes()))
        {
            needles.extend(
                String::from_utf8(found.as_bytes().into())
                    .ok()
                    .filter(|word| !is_public(word)),
            );
        }
        let search = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(&needles)
            .unwrap();
        let mut leaks = BTreeSet::new();
        for (place, bytes) in places {
            leaks.extend(
                search
                    .find_iter(bytes)
                    .map(|found| (&needles[found.pattern()], place)),
            );
        }
        assert!(leaks.is_empty(), "{leaks:#?}");
    }

    fn assert_readable(&self, places: &[(String, Vec<u8>)]) {
        let recording = String::from_utf8_lossy(&places[0].1);
        let is_lost = |text: &&String| !escaped(text).iter().any(|form| recording.contains(form));
        let lost = Vec::from_iter(self.public.iter().filter(is_lost));
        eprintln!(
            "{} marked; {} of {} others lost",
            self.marked.len(),
            lost.len(),
            self.public.len()
        );
        assert!(lost.len() * 20 <= self.public.len(), "{lost:#?}");
    }

    fn assert_both(&self, places: &[(String, Vec<u8>)]) {
        self.assert_no_leak(places);
        self.assert_readable(places);
    }
}

/// As it is, and in JSON once and twice, by us and by Go.
fn escaped(text: &str) -> [String; 4] {
    let escape = |text: &str| {
        let quoted = json!(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let by_go = escape(text)
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026");
    [
        text.into(),
        escape(text),
        escape(&escape(text)),
        escape(&by_go),
    ]
}

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// Terraform and OpenTofu get different seeds, of which one keeps its state in a backend.
fn on_both(seed: usize, play: impl Fn(Lab)) {
    play(Lab::new("terraform", seed));
    play(Lab::new("tofu", seed + 1));
}

#[test]
fn a_direct_apply_and_then_a_removal() {
    on_both(1, |lab| {
        let places = lab.run(&[], &lab.with_options(&APPLY));
        let verdict = lab.judge();
        verdict.assert_both(&places);

        lab.stack.workspace.write("main.tf", &lab.head);
        lab.stack.workspace.write("a.auto.tfvars", "");
        verdict.assert_both(&lab.run(&[], &APPLY));
    });
}

#[test]
fn a_saved_plan_without_its_configuration() {
    on_both(4, |lab| {
        let earlier = lab
            .resources
            .lines()
            .filter_map(|line| line.strip_prefix("resource \"random_password\" \""));
        let targets = Vec::from_iter(earlier.step_by(2).map(|rest| {
            format!(
                "-target=random_password.{}",
                rest.split('"').next().unwrap()
            )
        }));
        lab.alone(&lab.with_options(&Vec::from_iter(
            APPLY.into_iter().chain(targets.iter().map(String::as_str)),
        )));
        lab.alone(&lab.with_options(&["plan", "-out=saved"]));
        lab.stack.workspace.write("main.tf", &lab.head);
        let places = lab.run(&[], &["apply", "saved"]);
        lab.judge().assert_both(&places);
    });
}

/// The judge applies the same configuration afterwards, so it cannot know the test's random values.
#[test]
fn a_test() {
    on_both(8, |lab| {
        let variables = lab.stack.workspace.read("a.auto.tfvars");
        lab.stack.workspace.write("a.auto.tfvars", "");
        lab.stack.workspace.write(
            "tests/a.tftest.hcl",
            format!("variables {{\n{variables}}}\nrun \"apply\" {{}}\n"),
        );
        let places = lab.run(&[], &lab.with_options(&["test"]));
        lab.stack.workspace.write("a.auto.tfvars", variables);
        lab.alone(&lab.with_options(&APPLY));
        let mut verdict = lab.judge();
        verdict.assert_no_leak(&places);
        let state = lab.alone(&["show", "-json"]).json();
        let is_random = |own: &&Value| own["depends_on"].to_string().contains("random_id");
        for resource in state["values"]["root_module"]["resources"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_random)
        {
            let values = &resource["values"];
            verdict
                .public
                .retain(|text| values["description"] != **text && values["labels"]["a"] != **text);
        }
        verdict.assert_readable(&places);
    });
}

#[test]
fn a_provisioner_turns_the_tap_off() {
    on_both(13, |lab| {
        let provisioner = "resource \"terraform_data\" \"p\" {\n provisioner \"local-exec\" {\n command = \"program=true; $program\"\n }\n}\n";
        lab.stack.workspace.write("provisioner.tf", provisioner);
        let places = lab.run(&[], &lab.with_options(&APPLY));
        assert_eq!(
            lab.stack.outside.records("r.jsonl", "resource"),
            [Value::Null; 0]
        );
        lab.judge().assert_both(&places);
    });
}

#[test]
fn without_the_tap_a_plan_keeps_only_its_shape() {
    on_both(18, |lab| {
        let places = lab.run(&["--no-tap"], &lab.with_options(&APPLY));
        let verdict = lab.judge();
        verdict.assert_both(&places);

        let places = lab.run(&["--no-tap"], &lab.with_options(&["plan"]));
        verdict.assert_no_leak(&places);
        let [recording, stderr] =
            [0, places.len() - 2].map(|at| String::from_utf8_lossy(&places[at].1));
        assert!(recording.contains("/v1/servers/") && recording.contains("description"));
        assert!(
            stderr.contains("--keep-values") && !stderr.contains("no findings"),
            "{stderr}"
        );
    });
}
