//! Takes a type's recorded objects through their lives: first as they were recorded, then with one thing changed.

use super::answers::{LifeStage, RecordedAnswer, RecordedAnswers};
use super::attribute::SettableAttribute;
use super::driver::{self, Driver, Halt};
use super::mock::MockObject;
use super::outbound::AttributeProber;
use super::outcome::TypeNotes;
use super::recorded::RecordedObject;
use super::trial::{Trial, TrialRunner};
use super::{departures, inbound, later_calls};
use crate::diagnosis::finding::Finding;
use crate::diagnosis::rules::{provider_crash, unread_page, unsettable_attribute};
use crate::model::resource::{Action, Mode, Phase};
use crate::rerun::replay::Call;
use crate::terraform::protocol::client::ResourceType;
use crate::wire::value::{self, is_blank};

/// Of one type's objects with different attributes set.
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
    let replaces = objects.iter().any(|own| has_replaced(driver, own));
    let mut subject = None;
    for object in &chosen {
        let answers = answers_of(driver, object, &|_| true);
        let mut runner =
            TrialRunner::new(driver, kind, answers, object.first.configured.value.clone());
        let baseline = baseline(&mut runner, object, &peers)?;
        judge_baseline(&baseline, &runner.answers, notes);
        if baseline.is_sound() {
            later_calls::rerun(&mut runner, object, replaces, notes)?;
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

    let gone = inbound::recorded_absence(driver, objects);
    let mut runner = TrialRunner::new(driver, kind, answers, baseline.configured.clone());
    runner.can_refresh = can_refresh;
    if kind.mode == Mode::Managed && can_refresh {
        inbound::delete_outside(&mut runner, &baseline, gone, notes)?;
        inbound::import(&mut runner, &baseline, notes)?;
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
    notes.add_all(
        baseline.scene.faults().into_iter().filter(is_sure),
        &baseline.scene,
    );
    if baseline.is_sound() {
        let created = answers
            .all
            .iter()
            .filter(|own| own.stage <= LifeStage::Created);
        let recorded = Vec::from_iter(created.map(|own| own.exchange.clone()));
        departures::note(&recorded, &baseline.scene, false, notes);
    }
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
