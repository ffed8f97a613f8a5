//! Which failures mattered, and which the provider expected or got past.

use foldhash::HashMap;

use super::Token;
use super::fact::Fact;
use super::problem::{Kind, Problem, Source};
use crate::exchange::{ExchangeId, Side, Stage};
use crate::finding::{Blame, Finding, Mark, Place, Rule, Severity};
use crate::operation::Effect;
use crate::resource::{Action, ResourceChange};

/// How far back in a resource's exchanges the write that a read follows is looked for.
const LOOK_BACK: usize = 200;

pub struct Incident<'a> {
    pub fact: &'a Fact,
    pub problem: &'a Problem,
    pub verdict: Verdict,
    /// The create that had just made what was not found.
    pub created_by: Option<&'a Fact>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// A probe, or a poll until something is gone.
    Expected,
    /// The same call went through later, or the provider found another way.
    Recovered,
    /// Nothing shows that the provider got past it, nor that it stopped there.
    Doubtful,
    Fatal,
}

/// What the whole run says about a single failure.
#[derive(Default)]
pub struct Hindsight {
    /// The last exchange that went well: of each call, each route and each host.
    calls: HashMap<(Token, Token), ExchangeId>,
    routes: HashMap<Token, ExchangeId>,
    hosts: HashMap<Token, ExchangeId>,
}

impl Hindsight {
    pub fn new(facts: &[Fact]) -> Self {
        let mut hindsight = Self::default();
        let failed = facts.iter().filter(|fact| fact.problem.is_some());
        hindsight
            .routes
            .extend(failed.map(|fact| (fact.route, ExchangeId(0))));
        for fact in facts
            .iter()
            .filter(|fact| fact.answered && fact.problem.is_none())
        {
            hindsight.hosts.insert(fact.host, fact.id);
            if let Some(last) = hindsight.routes.get_mut(&fact.route) {
                *last = fact.id;
                hindsight.calls.insert((fact.route, fact.subject), fact.id);
            }
        }
        hindsight
    }

    /// `facts` are those of one resource or object, in order.
    pub fn incidents<'a>(
        &self,
        facts: &[&'a Fact],
        change: Option<&ResourceChange>,
    ) -> Vec<Incident<'a>> {
        let went_well = |fact: &&&Fact| fact.answered && fact.problem.is_none();
        let last_read = facts
            .iter()
            .filter(went_well)
            .rfind(|fact| fact.is_read())
            .map(|fact| fact.id);
        let last_write = facts
            .iter()
            .filter(went_well)
            .rfind(|fact| !fact.is_read())
            .copied();
        let incidents = facts.iter().enumerate().filter_map(|(index, &fact)| {
            let problem = fact.problem.as_deref()?;
            let before = facts[..index].iter().rev().take(LOOK_BACK).copied();
            let setting = Setting {
                fact,
                problem,
                change,
                write: before
                    .clone()
                    .find(|earlier| !earlier.is_read() && earlier.succeeded()),
                later_read: last_read > Some(fact.id),
                later_write: last_write.filter(|write| write.id > fact.id),
            };
            let created_by = setting.created_by(before);
            Some(Incident {
                fact,
                problem,
                verdict: self.verdict(&setting, created_by.is_some()),
                created_by,
            })
        });
        incidents.collect()
    }

    fn verdict(&self, setting: &Setting, is_missing_new_object: bool) -> Verdict {
        let Setting {
            fact,
            problem,
            change,
            ..
        } = *setting;
        let is_later = |last: Option<&ExchangeId>| last > Some(&fact.id);
        // A challenge for credentials is often asked with an empty request.
        let was_challenge =
            problem.source == Source::Status(401) && is_later(self.routes.get(&fact.route));
        let is_probe = problem.kind == Kind::NotFound && fact.is_read() && !is_missing_new_object;
        if is_later(self.calls.get(&(fact.route, fact.subject))) || was_challenge {
            return if is_probe {
                Verdict::Expected
            } else {
                Verdict::Recovered
            };
        }
        let verdict = match problem.source {
            Source::Connection(Stage::Client) if fact.is_read() => Verdict::Expected,
            Source::Connection(Stage::Client | Stage::ClientTls) => return Verdict::Doubtful,
            Source::Connection(_) => Verdict::Fatal,
            _ if is_missing_new_object => return Verdict::Fatal,
            _ if problem.kind == Kind::Throttled => Verdict::Fatal,
            Source::Outcome => setting.of_outcome(),
            _ if fact.is_read() => setting.of_read(is_later(self.hosts.get(&fact.host))),
            _ => setting.of_write(),
        };
        // The provider's own word settles it, unless it may not have noticed.
        let is_plain = !matches!(problem.source, Source::Body | Source::Outcome);
        let gave_up = change
            .filter(|change| change.call.is_some())
            .map(|change| change.diagnostics.iter().any(|d| d.error));
        let is_last = !setting.later_read && setting.later_write.is_none();
        match gave_up {
            Some(false) if is_plain => verdict.min(Verdict::Recovered),
            Some(true) if is_last && (!is_probe || setting.write.is_none()) => Verdict::Fatal,
            _ => verdict,
        }
    }
}

/// A failure among the other exchanges about its resource or object.
struct Setting<'a, 'c> {
    fact: &'a Fact,
    problem: &'a Problem,
    change: Option<&'c ResourceChange>,
    /// The last write that succeeded before it.
    write: Option<&'a Fact>,
    later_read: bool,
    later_write: Option<&'a Fact>,
}

impl<'a> Setting<'a, '_> {
    fn is_being_deleted(&self) -> bool {
        self.write
            .is_some_and(|write| write.effect == Effect::Delete)
            || self
                .change
                .is_some_and(|change| change.action == Action::Delete)
    }

    /// `before` are the earlier exchanges, the latest first.
    fn created_by(&self, before: impl Iterator<Item = &'a Fact>) -> Option<&'a Fact> {
        let fact = self.fact;
        if self.problem.kind != Kind::NotFound
            || fact.effect == Effect::Delete
            || self.is_being_deleted()
        {
            return None;
        }
        let is_new = self
            .change
            .is_some_and(|change| matches!(change.action, Action::Create | Action::Replace));
        let mut was_read = self.later_read;
        for earlier in before
            .filter(|earlier| earlier.succeeded())
            .take_while(|earlier| earlier.effect != Effect::Delete)
        {
            was_read |= earlier.is_read();
            let is_same_place = earlier.place.is_some()
                && earlier.place == fact.place
                && earlier.effect != Effect::Create;
            let creates = earlier.effect == Effect::Create
                || (!earlier.is_read() && (is_new || is_same_place));
            let names = |id: &Token| earlier.given.contains(id) || earlier.asked.contains(id);
            let is_member = earlier.place.is_some()
                && earlier.place == fact.above
                && earlier.effect == Effect::Create;
            let is_same_kind = earlier.noun.is_some() && earlier.noun == fact.noun;
            // Parts of an object, such as a bucket's policy, are probed once the object itself was read.
            let is_same = (is_same_place && is_new)
                || ((is_member || is_same_kind) && fact.asked.first().is_some_and(names));
            if creates
                && (is_same
                    || (!was_read
                        && (is_same_place
                            || fact.asked.iter().any(|id| earlier.given.contains(id)))))
            {
                return Some(earlier);
            }
        }
        None
    }

    fn of_outcome(&self) -> Verdict {
        let was_cancelled = self
            .problem
            .code
            .iter()
            .any(|code| code.to_lowercase().contains("cancel"));
        match self.write {
            Some(_) if !(was_cancelled && self.is_being_deleted()) => Verdict::Fatal,
            _ => Verdict::Expected,
        }
    }

    fn of_read(&self, host_answered_later: bool) -> Verdict {
        let went_on = self.later_read || self.later_write.is_some();
        let is_gone =
            self.write.is_some() && self.is_being_deleted() && self.problem.kind != Kind::Server;
        let awaits_write = self.write.is_none()
            && self
                .change
                .is_some_and(|c| matches!(c.action, Action::Create | Action::Update));
        match (self.problem.kind, self.problem.source) {
            (Kind::NotFound, _) if awaits_write && !host_answered_later => Verdict::Doubtful,
            (Kind::NotFound, _) => Verdict::Expected,
            // A job that ended in an error.
            (_, Source::Body) if self.write.is_some() => Verdict::Fatal,
            _ if is_gone || went_on => Verdict::Expected,
            _ if !host_answered_later => Verdict::Fatal,
            (_, Source::Status(405 | 501)) => Verdict::Expected,
            (Kind::Denied | Kind::Server, _) => Verdict::Doubtful,
            _ if self.write.is_some() => Verdict::Doubtful,
            _ => Verdict::Expected,
        }
    }

    fn of_write(&self) -> Verdict {
        let undoes =
            |write: &Fact| write.effect == Effect::Delete && self.fact.effect != Effect::Delete;
        let other_write = self.later_write.filter(|write| !undoes(write));
        let says_already = self.problem.says(&["already", "exists", "duplicate"]);
        match self.problem.kind {
            Kind::NotFound if self.fact.effect == Effect::Delete || self.is_being_deleted() => {
                Verdict::Expected
            }
            Kind::NotFound | Kind::Conflict if other_write.is_some() => Verdict::Recovered,
            Kind::Conflict if says_already && self.later_read => Verdict::Recovered,
            _ if self.problem.source != Source::Body
                && other_write.is_some_and(|write| write.route == self.fact.route)
                && self.change.is_some() =>
            {
                Verdict::Recovered
            }
            _ => Verdict::Fatal,
        }
    }
}

impl Incident<'_> {
    pub fn matters(&self) -> bool {
        self.verdict >= Verdict::Doubtful
    }

    pub fn finding(&self, rule: Rule, blame: Blame, message: String) -> Finding {
        let (severity, note) = match self.verdict {
            Verdict::Fatal => (Severity::Error, None),
            Verdict::Doubtful => (Severity::Warning, None),
            Verdict::Recovered => (Severity::Note, Some("The provider got past it.")),
            Verdict::Expected => (
                Severity::Note,
                Some("Providers expect such answers when they probe or poll."),
            ),
        };
        let mut finding = Finding::new(rule, severity, blame, message);
        let at = self.problem.pointer.clone();
        finding.notes.extend(note.map(str::to_owned));
        finding.marks.push(Mark {
            exchange: self.fact.id,
            place: Place::Body(Side::Response, at.clone().unwrap_or_default()),
            label: "the API's reason".into(),
        });
        finding.pointer = at;
        finding
    }
}
