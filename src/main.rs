//! The `tfwire` command.

fn main() -> std::process::ExitCode {
    tfwire::main()
}
