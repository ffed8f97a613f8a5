//! Makes an object's recorded updates, refreshes and delete again, each against its own exchanges.
//! Those show what the mock cannot know, such as a counter that moves.

use super::departures;
use super::driver::{self, Halt};
use super::outcome::TypeNotes;
use super::recorded::RecordedObject;
use super::scene::Scene;
use super::trial::TrialRunner;
use crate::diagnosis::rules::unexplained_failure;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Action, Mode, Phase, ResourceChange};
use crate::terraform::protocol::client::{HeldState, PluginRequest};

/// Of one object.
const MOST: usize = 8;

/// `replaces` says that an update is known to empty what it leaves out.
pub fn rerun(
    runner: &mut TrialRunner,
    object: &RecordedObject,
    replaces: bool,
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    let (kind, first) = (runner.kind, object.first);
    let version = first.schema_version.unwrap_or_default();
    // The recorded states are of another schema, so they serve only to try the upgrade.
    if kind.mode == Mode::Managed && version < kind.version {
        let mut scene = Scene::default();
        scene.add_call(runner.driver.ask_alone(&PluginRequest::upgrade(
            kind,
            version,
            &first.new.value,
        ))?);
        notes.add_all(scene.faults(), &scene);
        return Ok(());
    }
    let is_news = |call: &ResourceChange| {
        !call.has_failed() && (call.phase == Phase::Apply || call.new.value != call.prior.value)
    };
    for (call, ids) in object
        .calls
        .iter()
        .skip(1)
        .filter(|(call, _)| is_news(call))
        .take(MOST)
    {
        if let Some(scene) = again(runner, call, ids)? {
            // An update that fails before any request is met again with each attribute, which says more.
            let faults = scene.faults().into_iter();
            notes.add_all(
                faults.filter(|own| {
                    own.rule != unexplained_failure::RULE.rule() || call.action != Action::Update
                }),
                &scene,
            );
            if call.action == Action::Update && !scene.calls.iter().any(ResourceChange::has_failed)
            {
                departures::note(
                    &runner.driver.excerpt(ids).exchanges,
                    &scene,
                    replaces,
                    notes,
                );
            }
        }
    }
    Ok(())
}

/// `None` if a request had no answer, or the call did not end in time.
fn again(
    runner: &mut TrialRunner,
    call: &ResourceChange,
    ids: &[ExchangeId],
) -> Result<Option<Scene>, Halt> {
    runner.warm_up()?;
    let Some(mut player) = driver::player_of(runner.driver.excerpt(ids), true) else {
        return Ok(None);
    };
    let (kind, mut scene, mut has_missed) = (runner.kind, Scene::default(), false);
    let mut ask = |request: PluginRequest| {
        let (change, state) = runner.driver.ask(&request, &mut |request, background| {
            let response = driver::played(&mut player, &request)
                .or_else(|| background.answer(&request, false));
            has_missed |= response.is_none();
            let response = response.unwrap_or_else(|| driver::refusal(&request));
            scene.add_exchange(request, response.clone());
            response
        })?;
        let has_failed = change.has_failed();
        has_missed |= driver::is_late(&change);
        scene.add_call(change);
        Ok::<_, Halt>((!has_failed).then_some(state))
    };
    let (prior, configured) = (
        HeldState::of(kind, &call.prior.value),
        &call.configured.value,
    );
    let planned = match call.action {
        Action::Update => ask(PluginRequest::plan(kind, &prior, configured))?,
        Action::Delete => Some(HeldState::of(kind, &serde_json::Value::Null)),
        _ => ask(PluginRequest::read(kind, &prior)).map(|_| None)?,
    };
    if let Some(planned) = planned {
        ask(PluginRequest::apply(kind, &prior, &planned, configured))?;
    }
    Ok((!has_missed).then_some(scene))
}
