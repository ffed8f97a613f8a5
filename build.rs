//! The scenarios are compiled in, and cargo does not see through the macro that does it.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
