//! When an exchange happened, and where its time went.

use std::time::Duration;

use super::{Document, Tone, text};
use crate::model::exchange::Exchange;

const BAR: f64 = 30.0;
const NAME_WIDTH: usize = 10;

pub fn timing(exchange: &Exchange) -> Document {
    let mut document = Document::default();
    let request = &exchange.request;
    document
        .entry("started", NAME_WIDTH)
        .add(Tone::Plain, request.time.to_string());
    document
        .entry("protocol", NAME_WIDTH)
        .add(Tone::Plain, &request.version);
    document
        .entry("sent", NAME_WIDTH)
        .add(Tone::Plain, text::size(request.body.size));
    if let Some(response) = &exchange.response {
        document
            .entry("received", NAME_WIDTH)
            .add(Tone::Plain, text::size(response.body.size));
        let total = response.time.since(request.time);
        let [connect, tls, wait] = [
            response.timing.connect_us,
            response.timing.tls_us,
            response.timing.wait_us,
        ]
        .map(|us| us.map(Duration::from_micros));
        let download = wait.map(|wait| total.saturating_sub(wait));
        document.gap();
        for (name, time) in [
            ("connect", connect),
            ("TLS", tls),
            ("wait", wait),
            ("download", download),
            ("total", Some(total)),
        ] {
            if let Some(time) = time {
                let share = (time.as_secs_f64() / total.as_secs_f64().max(1e-6)).min(1.0);
                document
                    .entry(name, NAME_WIDTH)
                    .add(Tone::Plain, format!("{:>8} ", text::duration(time)));
                document.add(Tone::Accent, "■".repeat((share * BAR).ceil() as usize));
            }
        }
    }
    if let Some(failure) = &exchange.failure {
        let after = text::duration(failure.time.since(request.time));
        document
            .entry("failed", NAME_WIDTH)
            .add(Tone::Bad, format!("after {after}: {}", failure.message));
    }
    document
}
