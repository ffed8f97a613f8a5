//! A folder uses only those before it in `lib.rs`, its modules form no cycle, and logic does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

const WITHOUT_IO: [&str; 19] = [
    "model",
    "wire",
    "mask",
    "spec/api",
    "spec/infer",
    "spec/route",
    "spec/schema",
    "diagnosis",
    "terraform/marks",
    "terraform/plans",
    "terraform/protocol",
    "recording/filter",
    "recording/formats",
    "rerun/audit",
    "rerun/experiment",
    "rerun/replay",
    "rerun/repro/mod",
    "show/document",
    "show/overview",
];

/// The modules of these folders are parts in their own right.
const GROUPINGS: [&str; 7] = [
    "wire",
    "spec",
    "diagnosis",
    "terraform",
    "rerun",
    "capture",
    "show",
];

/// The names in the `mod` lines of a file.
fn modules(text: &str) -> Vec<String> {
    let declared = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let names = declared
        .captures_iter(text)
        .map(|found| found[1].to_owned());
    names
        .filter(|name| name != "tests" && name != "fuzz")
        .collect()
}

/// The code of a folder or file below `src`, without its tests.
fn code(module: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut code = String::new();
    for start in [root.join(module), root.join(format!("{module}.rs"))] {
        for file in walkdir::WalkDir::new(start).into_iter().flatten() {
            let path = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
            if path.ends_with(".rs") && !path.contains("tests") {
                let text = fs::read_to_string(file.path()).unwrap();
                code += text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            }
        }
    }
    assert!(!code.is_empty(), "{module}");
    code
}

/// The modules directly below `prefix` that the code names.
fn uses(module: &str, prefix: &str) -> BTreeSet<String> {
    let paths = Regex::new(&format!(r"{prefix}::(\{{[^}}]*\}}|\w+)")).unwrap();
    let mut names = BTreeSet::new();
    for found in paths.captures_iter(&code(module)) {
        for path in found[1].trim_matches(['{', '}']).split(',') {
            names.insert(path.trim().split("::").next().unwrap().to_owned());
        }
    }
    names
}

#[test]
fn a_folder_uses_only_those_before_it() {
    let folders = modules(include_str!("../lib.rs"));
    for (index, folder) in folders.iter().enumerate() {
        let used = uses(folder, "crate");
        let later = folders[index + 1..]
            .iter()
            .find(|later| used.contains(*later));
        assert_eq!(later, None, "{folder} uses a later folder");
    }
}

#[test]
fn the_modules_of_a_folder_form_no_cycle() {
    for folder in GROUPINGS {
        let mut open = BTreeMap::new();
        for module in modules(&code(&format!("{folder}/mod"))) {
            let mut used = uses(&format!("{folder}/{module}"), &format!("crate::{folder}"));
            used.remove(&module);
            open.insert(module, used);
        }
        while !open.is_empty() {
            let free = open
                .iter()
                .find(|(_, used)| used.iter().all(|other| !open.contains_key(other)));
            let (module, _) =
                free.unwrap_or_else(|| panic!("a cycle in {folder}: {:?}", open.keys()));
            open.remove(&module.clone());
        }
    }
}

#[test]
fn logic_does_no_input_or_output() {
    let forbidden = Regex::new(r"\btokio::|\b(fs|env|process|thread)::|\b(Tcp|Udp|Unix)(Stream|Socket|Listener)|(Instant|SystemTime|Notice)::now\(").unwrap();
    for module in WITHOUT_IO {
        // `Notice::now` is defined here, for the folders with I/O to call.
        let code = code(module).replace("Self::at(std::time::SystemTime::now()", "");
        assert_eq!(
            forbidden.find(&code).map(|found| found.as_str()),
            None,
            "{module}"
        );
    }
}
