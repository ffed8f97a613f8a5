//! The detail pane: writes the page for a subject when it is needed, and again when it is stale.

use std::thread::{self, JoinHandle};

use super::findings::Findings;
use super::pager::Pager;
use crate::diagnosis::finding::Place;
use crate::model::exchange::{ExchangeId, Side};
use crate::model::traffic::{Summary, Traffic};
use crate::show::document::Document;
use crate::show::document::Tone;
use crate::show::document::{self, Annotation};
use crate::show::overview;
use crate::show::report::totals;

/// Larger bodies are laid out on another thread.
const QUICK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tab {
    Request,
    Response,
    Findings,
    Timing,
}

impl Tab {
    pub const ALL: [Self; 4] = [Self::Request, Self::Response, Self::Findings, Self::Timing];

    pub fn side(self) -> Option<Side> {
        match self {
            Self::Request => Some(Side::Request),
            Self::Response => Some(Side::Response),
            Self::Findings | Self::Timing => None,
        }
    }

    /// The side that says most about an exchange that no finding marks.
    pub fn telling(summary: &Summary) -> Self {
        match summary.status {
            _ if summary.failed => Self::Response,
            Some(400..) => Self::Response,
            Some(_) if summary.request_size == 0 || overview::is_read(summary) => Self::Response,
            _ => Self::Request,
        }
    }

    pub fn showing(place: &Place) -> Self {
        match place {
            Place::Body(Side::Response, _) => Self::Response,
            _ => Self::Request,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DetailSubject {
    #[default]
    Nothing,
    /// With whether its bodies are raw.
    Exchange(ExchangeId, Tab, bool),
    Comparison([ExchangeId; 2]),
    Finding(usize),
    Coverage,
    /// These two with the index of an activity.
    Resource(usize),
    Time(usize),
    Group(usize),
    ResourceTypes,
}

/// All that a page depends on.
#[derive(Clone, Default, PartialEq)]
struct Edition {
    subject: DetailSubject,
    summaries: Vec<Summary>,
    annotations: Vec<Annotation>,
    /// Left at zero for pages that are costly to write and do not depend on them.
    reports: u64,
    width: usize,
}

#[derive(Default)]
pub struct Detail {
    pager: Pager,
    edition: Edition,
    /// A page being written on another thread. There is one at a time, however fast the user moves.
    draft: Option<(Edition, JoinHandle<Pager>)>,
    reports: u64,
    /// The pane's width and height when it was last drawn.
    pub size: (usize, usize),
    /// Where to go once the page is there.
    pub destination: Option<Place>,
}

impl Detail {
    pub fn note_report(&mut self) {
        self.reports += 1;
    }

    /// Whether a page has come back from the other thread.
    pub fn is_ready(&self) -> bool {
        let draft = self.draft.as_ref();
        draft.is_some_and(|(_, thread)| thread.is_finished())
    }

    pub fn show(
        &mut self,
        subject: DetailSubject,
        traffic: &dyn Traffic,
        found: &Findings,
    ) -> &mut Pager {
        let edition = self.edition_of(subject, traffic, found);
        if let Some((drafted, thread)) = self.draft.take_if(|(_, thread)| thread.is_finished())
            && drafted == edition
        {
            let failed = || Pager::new(document::remark(Tone::Bad, "This could not be shown."));
            self.install(drafted, thread.join().unwrap_or_else(|_| failed()));
        }
        if edition != self.edition {
            self.write(edition, traffic, found);
        }
        if self.edition.subject == subject
            && let Some(place) = self.destination.take()
        {
            self.pager.show_place(&place);
        }
        &mut self.pager
    }

    fn edition_of(
        &self,
        subject: DetailSubject,
        traffic: &dyn Traffic,
        found: &Findings,
    ) -> Edition {
        let mut edition = Edition {
            subject,
            ..Edition::default()
        };
        let summary = |id: &ExchangeId| traffic.summary(*id).cloned();
        match subject {
            DetailSubject::Exchange(id, tab, _) if tab != Tab::Findings => {
                edition.summaries.extend(summary(&id));
                edition.annotations = document::annotations(found.citing(id), id);
                let annotations = &mut edition.annotations;
                annotations.retain(|annotation| Tab::showing(&annotation.place) == tab);
            }
            DetailSubject::Comparison(pair) => {
                edition.summaries.extend(pair.iter().filter_map(summary))
            }
            _ => (edition.reports, edition.width) = (self.reports, self.size.0),
        }
        edition
    }

    fn write(&mut self, edition: Edition, traffic: &dyn Traffic, found: &Findings) {
        let document = match edition.subject {
            DetailSubject::Nothing => Document::default(),
            DetailSubject::Exchange(id, Tab::Findings, _) => {
                document::findings(found.citing(id), traffic)
            }
            DetailSubject::Finding(index) => document::findings(found.all().get(index), traffic),
            DetailSubject::Coverage => document::coverage(&found.report, traffic.notices()),
            DetailSubject::Resource(index) => document::resource(
                &found.overview.activities[index],
                found.of(traffic),
                edition.width,
            ),
            DetailSubject::Time(index) => {
                document::resource_time(&found.overview.activities[index], found.of(traffic))
            }
            DetailSubject::Group(index) => {
                document::group(&found.overview.groups[index], found.of(traffic))
            }
            DetailSubject::ResourceTypes => {
                let mut document = document::remark(Tone::Faint, &totals::heading("resource type"));
                for (name, count) in &found.report.totals.resource_types {
                    document.paragraph(Tone::Plain, &totals::row(count, name));
                }
                document
            }
            DetailSubject::Exchange(..) | DetailSubject::Comparison(_) => {
                return self.write_traffic(edition, traffic);
            }
        };
        self.install(edition, Pager::sized(document, self.size));
    }

    fn write_traffic(&mut self, edition: Edition, traffic: &dyn Traffic) {
        if self.draft.as_ref().is_some_and(|(e, _)| *e == edition) {
            return self.await_draft(edition.subject);
        }
        let ids = edition.summaries.iter().map(|summary| summary.id);
        let exchanges: Vec<_> = ids.filter_map(|id| traffic.exchange(id)).collect();
        let bodies = exchanges.iter().flat_map(|exchange| {
            let returned = exchange.response.as_ref().map(|response| &response.body);
            returned.into_iter().chain([&exchange.request.body])
        });
        let bytes: usize = bodies.map(|body| body.content.len()).sum();

        let (subject, annotations, size) =
            (edition.subject, edition.annotations.clone(), self.size);
        let write = move || {
            let document = match (subject, &exchanges[..]) {
                (DetailSubject::Exchange(_, tab, raw), [exchange]) => match tab.side() {
                    Some(side) => document::message(exchange, side, &annotations, raw),
                    None => document::timing(exchange),
                },
                (_, [old, new]) => document::comparison(old, new),
                _ => document::remark(Tone::Bad, "The recording no longer holds this exchange."),
            };
            Pager::sized(document, size)
        };
        if bytes <= QUICK_BYTES {
            return self.install(edition, write());
        }
        self.await_draft(subject);
        self.draft
            .get_or_insert_with(|| (edition, thread::spawn(write)));
    }

    fn await_draft(&mut self, subject: DetailSubject) {
        if self.edition.subject != subject {
            let waiting = document::remark(Tone::Faint, "Decoding…");
            self.install(Edition::default(), Pager::new(waiting));
        }
    }

    fn install(&mut self, edition: Edition, pager: Pager) {
        let earlier = std::mem::replace(&mut self.pager, pager);
        if edition.subject == self.edition.subject {
            self.pager.resume(earlier);
        }
        self.edition = edition;
    }
}
