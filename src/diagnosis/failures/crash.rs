//! Go's trace of a panic, and the call that caused it.

use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::run::Run;
use crate::diagnosis::vocabulary::PLUGIN_LIBRARIES;
use crate::model::resource::Diagnostic;
use crate::wire::value::{fingerprint, name};

#[derive(Debug, Default)]
pub struct Panic<'a> {
    pub message: Option<&'a str>,
    /// Those of the goroutine that panicked, outside Go itself and the plugin libraries.
    frames: Vec<StackFrame<'a>>,
}

#[derive(Debug, PartialEq)]
pub struct StackFrame<'a> {
    pub function: &'a str,
    /// The file and the line.
    pub place: &'a str,
}

impl<'a> Panic<'a> {
    pub fn read(trace: &'a str) -> Self {
        let lines = || trace.lines().map(str::trim).filter(|line| !line.is_empty());
        let message = lines().find_map(|line| {
            line.strip_prefix("panic: ")
                .or_else(|| line.strip_prefix("fatal error: "))
        });
        let is_heading = |line: &&str| line.starts_with("goroutine ");
        let stack = || {
            lines()
                .skip_while(|line| !is_heading(line))
                .skip(1)
                .take_while(|line| !is_heading(line))
        };
        let frames = stack().zip(stack().skip(1)).filter_map(|(call, place)| {
            let place = place
                .split(" +0x")
                .next()
                .filter(|place| place.contains(".go:"))?;
            let function = call.rsplit_once('(').filter(|_| call.ends_with(')'))?.0;
            // Outside `main`, a package that is not Go's own has a domain or a provider's name.
            let root = function.split_once('/').map_or("", |(root, _)| root);
            let is_own = function.starts_with("main.")
                || root.contains('.')
                || function.contains("terraform-provider");
            (is_own
                && !PLUGIN_LIBRARIES
                    .iter()
                    .any(|library| function.contains(library)))
            .then_some(StackFrame { function, place })
        });
        Self {
            message,
            frames: frames.collect(),
        }
    }

    /// The first frame of the provider's own code, which may have called a vendor's client.
    pub fn own_frame(&self) -> Option<&StackFrame<'a>> {
        let is_providers = |frame: &&StackFrame| {
            frame.function.contains("terraform-provider") || frame.function.starts_with("main.")
        };
        self.frames
            .iter()
            .find(is_providers)
            .or(self.frames.first())
    }

    /// Of the calls that died with one process: that whose type the trace speaks of, or else the last to get an answer.
    pub fn culprit(&self, run: &Run, died: &ResourceCall) -> usize {
        let spoken: Vec<_> = self
            .frames
            .iter()
            .flat_map(|frame| {
                [frame.function, frame.place]
                    .map(|path| name::words(path.rsplit('/').next().unwrap_or(path)))
            })
            .flatten()
            .map(fingerprint)
            .collect();
        let dead = run
            .timeline
            .calls
            .iter()
            .filter(|call| call.instance() == died.instance() && call.has_died());
        let likeliest = dead.max_by_key(|call| {
            let kind = &run.profiles[call.index].kind;
            let fits = !kind.is_empty() && kind.iter().all(|word| spoken.contains(word));
            let answered = run.owned[call.index]
                .iter()
                .filter_map(|digest| {
                    run.traffic
                        .summary(digest.id)?
                        .ended
                        .filter(|_| digest.answered)
                })
                .max();
            (
                fits.then_some(kind.len()),
                answered,
                call.has(Diagnostic::CRASHED),
            )
        });
        likeliest.map_or(died.index, |call| call.index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_providers_frame_is_found_below_the_runtime_and_the_libraries() {
        let trace = "panic: assignment to entry in nil map\n\ngoroutine 7 [running]:\n\
            panic({0x1, 0x2})\n\truntime/panic.go:770 +0x132\n\
            encoding/json.(*decodeState).value(0xc0)\n\tencoding/json/decode.go:9 +0x1\n\
            github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema.(*ResourceData).Set(...)\n\tschema/resource_data.go:233\n\
            example.test/client.(*Pool).Tag(0x0)\n\tclient/pool.go:4 +0x2\n\
            example.test/terraform-provider-shop/internal.readPool({0x3, 0x4}, 0x5)\n\tinternal/pool.go:88 +0x1d\n";
        let panic = Panic::read(trace);
        assert_eq!(panic.message, Some("assignment to entry in nil map"));
        let function = "example.test/terraform-provider-shop/internal.readPool";
        assert_eq!(
            panic.own_frame(),
            Some(&StackFrame {
                function,
                place: "internal/pool.go:88"
            })
        );
    }
}
