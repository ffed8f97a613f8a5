//! Each planted bug replays from its folder alone, and is gone with the bug off. By default every
//! eighth is played, and with `TFWIRE_ALL_PLANTED=1` all are.

use super::*;

fn reproduce(protocol: u8) {
    let every = if std::env::var_os("TFWIRE_ALL_PLANTED").is_some() {
        1
    } else {
        8
    };
    let (mut played, mut faults) = (0, Vec::new());
    for (bug, record) in crate::planted::bugs(protocol)
        .skip(usize::from(protocol) % every)
        .step_by(every)
    {
        let user = record();
        let report = user.run(&["check", "r.jsonl", "--format", "json"]).json();
        let findings = crate::lab::loud(&report);
        let reproduction = Reproduction::export(user, &[], CLIENT_SECRET);
        let shown = reproduction.replay_with_a_build(protocol, &[], &bug).stderr;
        if !shown.contains(&format!(": {} still there.", findings.len()))
            || !shown.contains("missed 0.")
        {
            faults.push(format!("{bug}: {shown}"));
        }
        // A refusal of the configuration stays, whatever the provider makes of it.
        let own = findings
            .iter()
            .filter(|own| own.split(' ').nth(2) != Some("config"));
        let fixed = reproduction
            .replay_with_a_build(protocol, &["--lenient"], "")
            .stderr;
        if !fixed.contains(&format!(": {} gone", own.count())) {
            faults.push(format!("{bug}, fixed: {fixed}"));
        }
        played += 1;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(played >= 40 / every, "{played}");
}

#[test]
fn bugs_replay_and_are_then_gone_on_protocol_5() {
    reproduce(5);
}

#[test]
fn bugs_replay_and_are_then_gone_on_protocol_6() {
    reproduce(6);
}
