//! One libFuzzer program for every target, since each would link the whole library anew.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("TARGET").as_deref() {
    Ok("body") => tfwire::fuzz::body,
    Ok("file") => tfwire::fuzz::file,
    Ok("plugin") => tfwire::fuzz::plugin,
    Ok("schema") => tfwire::fuzz::schema,
    _ => panic!("set TARGET to body, file, plugin or schema"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
