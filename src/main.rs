//! The `tfwire` command.

/// Decoding bodies is mostly allocation, which this does in half the time of glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tfwire::main()
}
