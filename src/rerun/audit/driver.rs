//! Keeps one provider running and set up, through its crashes.

use anyhow::anyhow;
use serde_json::Value;

use super::scene::Scene;
use super::{AuditedProvider, NoAnswer};
use crate::model::exchange::{Exchange, ExchangeId, Request, Response};
use crate::model::resource::{Diagnostic, Provider, ResourceChange};
use crate::model::traffic::{Summary, Traffic};
use crate::rerun::replay::{self, Call, Player, ReplayOptions};
use crate::terraform::protocol::Version;
use crate::terraform::protocol::client::{HeldState, PluginClient, PluginRequest};

/// Why an audit ends early.
pub enum Halt {
    Interrupted,
    Broken(anyhow::Error),
}

pub struct Driver<'a> {
    provider: &'a mut dyn AuditedProvider,
    source: &'a str,
    version: Version,
    pub client: PluginClient,
    /// The provider's block. Validation does without one.
    settings: Option<Value>,
    is_running: bool,
    is_configured: bool,
    /// Whether this process has worked on a resource. Some log in only then.
    pub is_warm: bool,
    pub calls: usize,
    pub background: Background<'a>,
}

/// Answers the logins and look-ups, which belong to no one resource.
pub struct Background<'a> {
    recording: &'a dyn Traffic,
    /// The strict one and the lenient one, each made when it is first needed.
    players: [Option<Player<Lent<'a>>>; 2],
}

impl<'a> Driver<'a> {
    pub fn new(
        provider: &'a mut dyn AuditedProvider,
        source: &'a str,
        recording: &'a dyn Traffic,
    ) -> Result<Self, Halt> {
        let version = provider.start().map_err(Halt::Broken)?;
        let schema = match provider.call(
            &PluginRequest::schema().path(version),
            &[],
            &mut |request| refusal(&request),
        ) {
            Ok(schema) => schema,
            Err(NoAnswer::Interrupted) => return Err(Halt::Interrupted),
            Err(_) => {
                return Err(Halt::Broken(anyhow!(
                    "the provider did not give its schema"
                )));
            }
        };
        Ok(Self {
            provider,
            source,
            version,
            client: PluginClient::new(&schema, version),
            settings: None,
            is_running: true,
            is_configured: false,
            is_warm: false,
            calls: 0,
            background: Background {
                recording,
                players: [None, None],
            },
        })
    }

    /// A process takes only one block, so another block needs another process.
    pub fn configure_with(&mut self, settings: Option<Value>) {
        self.is_running &= !self.is_configured || self.settings == settings;
        self.settings = settings;
    }

    /// Gives the provider its block, unless it has it. Returns the error, if it does not take that.
    pub fn set_up(&mut self) -> Result<Option<String>, Halt> {
        self.ensure_running()?;
        let Some(settings) = self.settings.as_ref().filter(|_| !self.is_configured) else {
            return Ok(None);
        };
        let request = PluginRequest::configure(&self.client.provider_block, settings);
        // A login with fake credentials is never quite the recorded one.
        let (change, _) = self.ask(&request, &mut |request, background| {
            background
                .answer(&request, true)
                .unwrap_or_else(|| refusal(&request))
        })?;
        self.is_configured = !change.has_failed();
        self.is_running &= self.is_configured;
        Ok(first_error(&change))
    }

    /// For a call that should make no request.
    pub fn ask_alone(&mut self, request: &PluginRequest) -> Result<ResourceChange, Halt> {
        Ok(self.ask(request, &mut |request, _| refusal(&request))?.0)
    }

    pub fn ask(
        &mut self,
        request: &PluginRequest,
        api: &mut dyn FnMut(Request, &mut Background) -> Response,
    ) -> Result<(ResourceChange, HeldState), Halt> {
        self.ensure_running()?;
        self.calls += 1;
        let (path, background) = (request.path(self.version), &mut self.background);
        let answer = self.provider.call(&path, &request.message, &mut |request| {
            api(request, background)
        });
        let (mut change, state) = self.client.read(request, answer.as_deref().ok());
        change.provider = self.source.to_owned();
        if let Err(why) = answer {
            self.is_running = matches!(why, NoAnswer::Refused(_));
            self.is_warm &= self.is_running;
            change.diagnostics.push(match why {
                NoAnswer::Interrupted => return Err(Halt::Interrupted),
                NoAnswer::Refused(said) => Diagnostic::error(Diagnostic::UNANSWERED, said),
                NoAnswer::Late => {
                    Diagnostic::error(Diagnostic::UNANSWERED, Diagnostic::CANCELED.into())
                }
                NoAnswer::Died(trace) if trace.is_empty() => {
                    Diagnostic::error(Diagnostic::UNANSWERED, Diagnostic::HUNG_UP.into())
                }
                NoAnswer::Died(trace) => Diagnostic::error(Diagnostic::CRASHED, trace),
            });
        }
        Ok((change, state))
    }

    pub fn recording(&self) -> &'a dyn Traffic {
        self.background.recording
    }

    /// The recorded exchanges with these ids, as a run of their own.
    pub fn excerpt(&self, ids: &[ExchangeId]) -> Scene {
        Scene::of(
            ids.iter()
                .filter_map(|id| self.background.recording.exchange(*id)),
        )
    }

    fn ensure_running(&mut self) -> Result<(), Halt> {
        if !self.is_running {
            self.provider.start().map_err(Halt::Broken)?;
            (self.is_running, self.is_configured, self.is_warm) = (true, false, false);
        }
        Ok(())
    }
}

impl Background<'_> {
    pub fn answer(&mut self, request: &Request, lenient: bool) -> Option<Response> {
        let player = &mut self.players[usize::from(lenient)];
        if player.is_none() {
            *player = player_of(Lent(self.recording), lenient);
        }
        played(player.as_mut()?, request)
    }
}

pub fn player_of<T: Traffic>(traffic: T, lenient: bool) -> Option<Player<T>> {
    let options = ReplayOptions {
        skip_polls: true,
        lenient,
        ..ReplayOptions::default()
    };
    Player::new(traffic, &options).ok()
}

/// `None` for a miss.
pub fn played<T: Traffic>(player: &mut Player<T>, request: &Request) -> Option<Response> {
    let response = player.answer(request).response?;
    let mark = response.headers.get(Response::REPLAY_HEADER);
    mark.is_none_or(|mark| mark == Response::SUBSTITUTED)
        .then_some(response)
}

/// In a form that the client's library understands, and does not retry.
pub fn refusal(request: &Request) -> Response {
    let refusal = replay::refusal(request, &Call::new(request), "invalid request");
    let mut response = refusal.response.unwrap_or_default();
    response
        .headers
        .0
        .retain(|(name, _)| name != Response::REPLAY_HEADER);
    response
}

pub fn has_crashed(change: &ResourceChange) -> bool {
    change
        .diagnostics
        .iter()
        .any(|own| own.summary == Diagnostic::CRASHED)
}

pub fn is_late(change: &ResourceChange) -> bool {
    change
        .diagnostics
        .iter()
        .any(|own| own.detail == Diagnostic::CANCELED)
}

pub fn first_error(change: &ResourceChange) -> Option<String> {
    let error = change.diagnostics.iter().find(|own| own.error)?;
    Some(if has_crashed(change) {
        "it crashed".to_owned()
    } else if is_late(change) {
        "it ran past the deadline".to_owned()
    } else {
        error.on_one_line()
    })
}

/// A player owns its traffic, and the audit has two.
struct Lent<'a>(&'a dyn Traffic);

impl Traffic for Lent<'_> {
    fn summaries(&self) -> &[Summary] {
        self.0.summaries()
    }

    fn exchange(&self, id: ExchangeId) -> Option<Exchange> {
        self.0.exchange(id)
    }

    fn resources(&self) -> &[ResourceChange] {
        self.0.resources()
    }

    fn providers(&self) -> &[Provider] {
        self.0.providers()
    }
}
