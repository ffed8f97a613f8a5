//! Takes a type's recorded objects through their lives: first as they were recorded, then with one thing changed.

use serde_json::Value;

use super::answers::{LifeStage, RecordedAnswer, RecordedAnswers, last_key};
use super::attribute::SettableAttribute;
use super::driver::{self, Driver, Halt};
use super::inbound;
use super::mock::MockObject;
use super::outbound::AttributeProber;
use super::outcome::{Observation, TypeNotes};
use super::recorded::RecordedObject;
use super::scene::Scene;
use super::trial::{Trial, TrialRunner};
use crate::diagnosis::conformance::without_indexes;
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::diagnosis::rules::{
    provider_crash, unread_page, unrequested_value, unsettable_attribute,
};
use crate::model::resource::{Action, Mode, Phase, ResourceChange};
use crate::rerun::replay::Call;
use crate::terraform::protocol::client::{HeldState, PluginRequest, ResourceType};
use crate::wire::value::{self, is_blank};

/// Of one type's objects with different attributes set, and of one object's later calls.
const MOST_RERUN: usize = 6;

pub fn audit(
    driver: &mut Driver,
    kind: &ResourceType,
    objects: &[&RecordedObject],
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    notes.coverage.objects = objects.len();
    if objects.is_empty() {
        notes.coverage.skipped = Some("no recording creates or reads one".into());
        return Ok(());
    }
    let attributes = SettableAttribute::all_in(&kind.block);
    let set_by = |object: &RecordedObject| {
        let set = attributes
            .iter()
            .filter(|own| !is_blank(own.get(&object.first.configured.value)));
        Vec::from_iter(set.map(|own| &own.path))
    };
    let calls = objects.iter().flat_map(|own| &own.calls);
    let configurations = Vec::from_iter(calls.map(|(call, _)| &call.configured.value));
    let recorded = attributes.iter().filter(|own| {
        configurations
            .iter()
            .any(|values| !is_blank(own.get(values)))
    });
    notes.coverage.recorded = recorded.map(|own| own.path.clone()).collect();
    if let Some(error) = driver.set_up()? {
        notes.coverage.skipped = Some(format!("the provider cannot be set up offline: {error}"));
        return Ok(());
    }

    let mut chosen = objects.to_vec();
    chosen.sort_by_key(|own| (std::cmp::Reverse(set_by(own).len()), own.first.label()));
    chosen.dedup_by_key(|own| set_by(own));
    // The one that sets the least shows the most defaults.
    if chosen.len() > MOST_RERUN {
        chosen.drain(MOST_RERUN - 1..chosen.len() - 1);
    }
    let peers = Vec::from_iter(chosen.iter().map(|own| answers_of(driver, own, &|_| true)));
    let mut subject = None;
    for object in &chosen {
        let answers = answers_of(driver, object, &|_| true);
        let mut runner =
            TrialRunner::new(driver, kind, answers, object.first.configured.value.clone());
        let baseline = baseline(&mut runner, object, &peers)?;
        judge_baseline(&baseline, &runner.answers, notes);
        if baseline.is_sound() {
            rerun_later_calls(&mut runner, object, notes)?;
            subject.get_or_insert((runner.answers, runner.can_refresh, baseline));
        } else if subject.is_none() {
            let error = baseline
                .error()
                .unwrap_or_else(|| "it leaves no state".into());
            notes.coverage.skipped =
                Some(format!("{} fails offline: {error}", object.first.label()));
        }
    }
    let Some((answers, can_refresh, baseline)) = subject else {
        return Ok(());
    };
    notes.coverage.skipped = None;
    let replaces = objects.iter().any(|own| has_replaced(driver, own));
    let gone = inbound::recorded_absence(driver, objects);
    let mut runner = TrialRunner::new(driver, kind, answers, baseline.configured.clone());
    runner.can_refresh = can_refresh;
    if kind.mode == Mode::Managed && can_refresh {
        inbound::delete_outside(&mut runner, &baseline, gone, notes)?;
        inbound::null_inner_objects(&mut runner, &baseline, notes)?;
    }
    AttributeProber::new(runner, baseline, &configurations, notes)?.run(&attributes, replaces)
}

/// `keeps` chooses among the writes of the create.
fn answers_of(
    driver: &Driver,
    object: &RecordedObject,
    keeps: &dyn Fn(&Call) -> bool,
) -> RecordedAnswers {
    let mut all = Vec::new();
    let mut stage = if object.first.mode == Mode::Data {
        LifeStage::Created
    } else {
        LifeStage::Before
    };
    for (index, (call, ids)) in object.calls.iter().enumerate() {
        stage = match call.action {
            Action::Delete => break,
            Action::Update => LifeStage::Updated,
            _ if index > 0 => stage.max(LifeStage::Refreshed),
            _ => stage,
        };
        for mut answer in driver
            .excerpt(ids)
            .exchanges
            .into_iter()
            .filter_map(|own| RecordedAnswer::new(own, LifeStage::Before))
        {
            if !answer.call.is_read() && stage != LifeStage::Updated {
                if stage == LifeStage::Refreshed || !keeps(&answer.call) {
                    continue;
                }
                stage = LifeStage::Created;
            }
            answer.stage = stage;
            all.push(answer);
        }
    }
    RecordedAnswers::new(all.into_iter())
}

/// The recorded create, unchanged.
fn baseline(
    runner: &mut TrialRunner,
    object: &RecordedObject,
    peers: &[RecordedAnswers],
) -> Result<Trial, Halt> {
    let configured = &object.first.configured.value;
    let first = runner.create(configured, MockObject::default())?;
    if first.scene.calls.iter().any(driver::is_late) {
        return Ok(first);
    }
    // A login that happened to fall into the recorded create says nothing of the object.
    let made = Vec::from_iter(
        first
            .scene
            .exchanges
            .iter()
            .map(|own| Call::new(&own.request)),
    );
    let is_made = |call: &Call| {
        made.iter().any(|own| {
            ["path", "operation"]
                .iter()
                .all(|part| own.part(part) == call.part(part))
        })
    };
    runner.answers = answers_of(runner.driver, object, &is_made);
    for peer in peers {
        runner.answers.learn_defaults(peer);
    }
    let has_refreshed = first
        .scene
        .calls
        .iter()
        .any(|own| own.phase == Phase::Read && own.mode == Mode::Managed);
    runner.can_refresh = !(has_refreshed && first.strayed.is_some());
    runner.create(configured, MockObject::default())
}

fn judge_baseline(baseline: &Trial, answers: &RecordedAnswers, notes: &mut TypeNotes) {
    if baseline.strayed.is_some() {
        return;
    }
    // A provider may fail over a masked value, so few failures are surely its own.
    let is_sure = |finding: &Finding| {
        baseline.is_sound()
            || [
                provider_crash::RULE,
                unread_page::RULE,
                unsettable_attribute::RULE,
            ]
            .iter()
            .any(|own| own.rule() == finding.rule)
    };
    note(
        baseline.scene.faults().into_iter().filter(is_sure),
        &baseline.scene,
        notes,
    );

    // Another build than the recorded one may send a zero where that one left the choice to the API.
    for ((_, at), sent) in baseline.sent() {
        let Some(at) = at
            .strip_prefix("/body")
            .filter(|at| !answers.sent.contains_key(*at))
        else {
            continue;
        };
        let (name, fields) = (last_key(at), answers.fields_for(at));
        let default = fields
            .last()
            .map(|field| answers.recorded(field))
            .filter(|own| own.is_boolean() || own.is_number());
        let is_unset = baseline.configured.get(&name).is_some_and(Value::is_null);
        if let Some(default) = default.filter(|own| {
            is_unset && !value::is_zero(own) && !sent.is_null() && value::is_zero(&sent)
        }) && !notes.has_accused(&name)
        {
            let message = format!(
                "the provider sends `{name}` as {sent}, which the configuration does not set. Without that, the API chose {default}"
            );
            let finding =
                unrequested_value::RULE.finding(Severity::Warning, Blame::Provider, message);
            notes.observations.push(Observation::new(
                finding,
                Some(&name),
                "recorded",
                &baseline.scene,
            ));
        }
    }
}

fn note(findings: impl Iterator<Item = Finding>, scene: &Scene, notes: &mut TypeNotes) {
    for finding in findings {
        let attribute = finding.attribute.as_deref().map(without_indexes);
        if !attribute.as_ref().is_some_and(|own| notes.has_accused(own)) {
            notes.observations.push(Observation::new(
                finding,
                attribute.as_deref(),
                "create",
                scene,
            ));
        }
    }
}

/// Each against its own recorded exchanges, which show what the mock cannot know, such as a counter that moves.
fn rerun_later_calls(
    runner: &mut TrialRunner,
    object: &RecordedObject,
    notes: &mut TypeNotes,
) -> Result<(), Halt> {
    let (kind, first) = (runner.kind, object.first);
    let version = first.schema_version.unwrap_or_default();
    if kind.mode == Mode::Managed && version < kind.version {
        let mut scene = Scene::default();
        scene.add_call(runner.driver.ask_alone(&PluginRequest::upgrade(
            kind,
            version,
            &first.new.value,
        ))?);
        note(scene.faults().into_iter(), &scene, notes);
        // The recorded states are of another schema.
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
        .take(MOST_RERUN)
    {
        runner.warm_up()?;
        let Some(mut player) = driver::player_of(runner.driver.excerpt(ids), true) else {
            continue;
        };
        let (mut scene, mut has_missed) = (Scene::default(), false);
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
            Action::Delete => Some(HeldState::of(kind, &Value::Null)),
            _ => ask(PluginRequest::read(kind, &prior)).map(|_| None)?,
        };
        if let Some(planned) = planned {
            ask(PluginRequest::apply(kind, &prior, &planned, configured))?;
        }
        if !has_missed {
            note(scene.faults().into_iter(), &scene, notes);
        }
    }
    Ok(())
}

/// Whether a recorded update left a field out, and the API emptied it.
fn has_replaced(driver: &Driver, object: &RecordedObject) -> bool {
    let created = answers_of(driver, object, &|_| true);
    let Some((_, ids)) = object
        .calls
        .iter()
        .find(|(call, _)| call.action == Action::Update && !call.has_failed())
    else {
        return false;
    };
    let exchanges = driver.excerpt(ids).exchanges.into_iter();
    let updated = RecordedAnswers::new(
        exchanges.filter_map(|own| RecordedAnswer::new(own, LifeStage::Created)),
    );
    let mut left_out = created
        .sent
        .iter()
        .filter(|(at, sent)| !value::is_zero(sent) && !updated.sent.contains_key(*at));
    left_out.any(|(at, _)| {
        // An item of a map that was sent whole is not a field that was left out.
        let parent = at.rsplit_once('/').map_or("", |(parent, _)| parent);
        let fields = updated.fields_for(at);
        parent.matches('/').count() <= 1
            && !fields.is_empty()
            && fields
                .iter()
                .all(|field| value::is_zero(updated.recorded(field)))
    })
}
