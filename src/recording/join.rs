//! Several recordings as one timeline, such as an apply and the plan after it.

use std::io::BufRead;
use std::sync::Arc;

use anyhow::{Context, bail};
use foldhash::HashMap;

use super::import::{convert, edited_events};
use super::index::Recording;
use super::line::Header;
use crate::model::event::{Event, Notice};
use crate::model::exchange::{ExchangeId, Timestamp};
use crate::model::resource::Source;
use crate::model::traffic::Traffic;
use crate::wire::value::placeholder;

/// A run that is there twice would look as if its calls had been retried.
fn ensure_distinct(parts: &[Recording]) -> anyhow::Result<()> {
    let mut holders = HashMap::default();
    for (index, part) in parts.iter().enumerate() {
        let timed = part
            .summaries()
            .iter()
            .filter(|own| own.started != Timestamp::default());
        for own in timed {
            let first = *holders
                .entry((own.started, &own.method, own.url.as_str()))
                .or_insert(index);
            if first != index {
                bail!(
                    "{} and {} hold the same run. Leave one of them out",
                    parts[first].name(),
                    part.name()
                );
            }
        }
    }
    Ok(())
}

/// Puts the recordings in the order that they were made, or leaves them as given if one has no
/// time. Exchange 6 of the second becomes 106, or 1006 if a file has 100 or more, so that its own
/// number can be read off. The result has the first one's name.
pub fn join(mut parts: Vec<Recording>) -> anyhow::Result<Recording> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    ensure_distinct(&parts)?;
    if parts.iter().all(|part| start(part) != Timestamp::default()) {
        parts.sort_by_key(start);
    }
    let first = parts.first().context("there is no file to read")?;
    let header = Header {
        redacted: parts.iter().all(|part| part.header().redacted),
        ..first.header().clone()
    };
    let last_ids = parts.iter().filter_map(|part| part.summaries().last());
    let highest = last_ids.map(|summary| summary.id.0).max().unwrap_or(0);
    let step = 10_u64
        .checked_pow(highest.max(10).ilog10() + 1)
        .filter(|step| step.checked_mul(parts.len() as u64).is_some())
        .context(
            "the exchanges' numbers are too high to join these files. Check them one by one",
        )?;

    let mut events = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let offset = step * index as u64;
        let mut text = part.text();
        text.skip_until(b'\n')?;
        // Each recording has numbered its secrets by itself.
        let series = (index % usize::from(placeholder::READERS_SERIES)) as u8;
        let is_numbered_apart = part.header().redacted && !part.is_imported();
        let own = edited_events(part.name(), text, move |line| {
            if is_numbered_apart {
                placeholder::move_to_series(line, series);
            }
        });
        let own = own.map(move |event| event.map(|event| moved(event, part.name(), offset)));
        events.push(std::iter::once(Ok(numbering(part, offset))).chain(own));
    }
    let copy = convert(&header, events.into_iter().flatten(), None)?;
    let mut joined = Recording::new(first.name().to_owned(), header, Arc::new(copy));
    joined.refresh()?;
    Ok(joined)
}

fn start(part: &Recording) -> Timestamp {
    match part.summaries().first() {
        Some(first) if part.is_imported() => first.started,
        _ => part.header().time,
    }
}

fn moved(mut event: Event, name: &str, offset: u64) -> Event {
    let shift = |id: &mut ExchangeId| id.0 = id.0.saturating_add(offset);
    match &mut event {
        Event::Request(request) => shift(&mut request.id),
        Event::Response(response) => shift(&mut response.id),
        Event::Failure(failure) => shift(&mut failure.id),
        Event::Resource(change) => {
            if let Source::Log(exchanges) = &mut change.source {
                exchanges.iter_mut().for_each(shift)
            }
        }
        Event::Notice(notice) => notice.message = format!("{name}: {}", notice.message),
        _ => {}
    }
    event
}

fn numbering(part: &Recording, offset: u64) -> Event {
    let (name, summaries) = (part.name(), part.summaries());
    let range = |offset: u64| match summaries {
        [] => "no exchanges".to_owned(),
        [only] => format!("#{}", only.id.0 + offset),
        [first, .., last] => format!("#{} to #{}", first.id.0 + offset, last.id.0 + offset),
    };
    let message = if offset == 0 || summaries.is_empty() {
        format!("{name} has {}.", range(0))
    } else {
        format!("{name} has {}, as its own {}.", range(offset), range(0))
    };
    Event::Notice(Notice::at(start(part), message))
}
