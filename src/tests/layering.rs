//! The groups in `lib.rs`: a module uses only its own and those above it, and the first four do no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

const LAST_PURE_GROUP: usize = 4;

fn groups() -> BTreeMap<&'static str, usize> {
    let (mut groups, mut group) = (BTreeMap::new(), 0);
    for line in include_str!("../lib.rs").lines() {
        group += usize::from(line.starts_with("// ") && line.contains(". "));
        groups.extend(
            line.strip_prefix("mod ")
                .map(|name| (name.trim_end_matches(';'), group)),
        );
    }
    groups.remove("tests");
    groups
}

/// The module's code, without its tests.
fn code(module: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = [root.join(module), root.join(format!("{module}.rs"))]
        .into_iter()
        .flat_map(walkdir::WalkDir::new)
        .flatten();
    let is_code = |path: &Path| {
        path.extension().is_some_and(|ending| ending == "rs")
            && !path
                .strip_prefix(&root)
                .unwrap()
                .to_str()
                .unwrap()
                .contains("tests")
    };
    let texts = files
        .filter(|file| is_code(file.path()))
        .map(|file| fs::read_to_string(file.path()).unwrap());
    texts
        .map(|text| {
            text.split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .to_owned()
        })
        .collect()
}

fn uses(module: &str) -> BTreeSet<String> {
    let code = code(module);
    assert!(!code.is_empty(), "{module}");
    let paths = Regex::new(r"crate::(\{[^}]*\}|\w+)").unwrap();
    let names = paths.captures_iter(&code).flat_map(|found| {
        let listed = found
            .get(1)
            .unwrap()
            .as_str()
            .trim_matches(['{', '}'])
            .split(',');
        listed.map(|path| path.trim().split("::").next().unwrap().to_owned())
    });
    names
        .filter(|name| name != module && !name.is_empty())
        .collect()
}

#[test]
fn dependencies_run_one_way() {
    let groups = groups();
    let mut open: BTreeMap<_, _> = groups
        .keys()
        .map(|&module| (module, uses(module)))
        .collect();
    for (module, used) in &open {
        for other in used {
            assert!(groups[&**other] <= groups[module], "{module} uses {other}");
        }
    }
    while !open.is_empty() {
        let free = open
            .iter()
            .find(|(_, used)| used.iter().all(|other| !open.contains_key(&**other)));
        let module = *free
            .unwrap_or_else(|| panic!("a cycle among {:?}", open.keys()))
            .0;
        open.remove(module);
    }
}

#[test]
fn logic_does_no_input_or_output() {
    let forbidden = Regex::new(r"\btokio::|\b(fs|env|process|thread)::|\b(Tcp|Udp|Unix)(Stream|Socket|Listener)|(Instant|SystemTime|Notice)::now\(").unwrap();
    // `event` has `Notice::now`, for the later groups to call.
    for (module, _) in groups()
        .into_iter()
        .filter(|(module, group)| *group <= LAST_PURE_GROUP && *module != "event")
    {
        assert_eq!(
            forbidden
                .find(&code(module))
                .map(|found| found.as_str().to_owned()),
            None,
            "{module}"
        );
    }
}
