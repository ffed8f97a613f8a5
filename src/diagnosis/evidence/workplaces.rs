//! Whom each provider process works as and where, and whether the state was made somewhere else.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::run::Run;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::fields::Fields;
use crate::diagnosis::vocabulary::{ASKS_WHO, CALLERS, COMPASS};
use crate::model::exchange::{ExchangeId, Url};
use crate::model::resource::{Mode, Phase};
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::name::{self, Words};
use crate::wire::value::{self, Fingerprint, fingerprint};

/// What clouds divide their objects by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Realm {
    Account,
    Subscription,
    Project,
    Region,
}

impl Realm {
    const ALL: [Self; 4] = [
        Self::Account,
        Self::Subscription,
        Self::Project,
        Self::Region,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Account => "account",
            Self::Subscription => "subscription",
            Self::Project => "project",
            Self::Region => "region",
        }
    }

    /// Such as `Account` or `project_id`.
    fn of_field(key: &str) -> Option<Self> {
        let letters = name::letters(key);
        let stem = letters.strip_suffix("id").unwrap_or(&letters);
        Self::ALL.into_iter().find(|realm| realm.name() == stem)
    }
}

/// Where one provider process works.
#[derive(Default)]
pub struct Workplace {
    pub provider: String,
    /// Each with the exchange that shows it.
    pub realms: BTreeMap<Realm, (String, ExchangeId)>,
    /// A role or a user.
    pub caller: Option<String>,
    pub displacement: Option<Displacement>,
}

/// The state was made in one place, and the provider looks in another.
#[derive(Clone)]
pub struct Displacement {
    pub realm: Realm,
    pub made_in: String,
    pub works_in: String,
    pub exchange: ExchangeId,
}

/// By provider process. Traffic from a file has none, and counts as one.
pub struct Workplaces(IndexMap<Option<Fingerprint>, Workplace>);

impl Workplaces {
    pub fn of(run: &Run) -> Self {
        let mut digests = IndexMap::<_, Vec<_>>::new();
        for digest in run.digests.iter().filter(|digest| !digest.is_backend) {
            digests.entry(digest.instance()).or_default().push(digest);
        }
        let mut calls = HashMap::<_, Vec<_>>::default();
        for call in &run.timeline.calls {
            calls
                .entry(call.instance().map(fingerprint))
                .or_default()
                .push(call);
        }
        let each = digests.into_iter().filter_map(|(instance, digests)| {
            Some((
                instance,
                Workplace::of(run, &digests, calls.get(&instance)?),
            ))
        });
        Self(each.collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &Workplace> {
        self.0.values()
    }

    /// For a refresh, or the plan after one.
    pub fn displacement(&self, call: &ResourceCall) -> Option<&Displacement> {
        let is_about_state = call.refreshes()
            || (call.role == Role::Review
                && call.change.mode == Mode::Managed
                && !call.is_import());
        let workplace = self.0.get(&call.instance().map(fingerprint))?;
        workplace.displacement.as_ref().filter(|_| is_about_state)
    }
}

impl Workplace {
    fn of(run: &Run, digests: &[&Digest], calls: &[&ResourceCall]) -> Self {
        let mut types = calls.iter().filter_map(|call| {
            call.change
                .type_name
                .split('_')
                .next()
                .filter(|own| !own.is_empty())
        });
        let source = calls.iter().find_map(|call| {
            call.change
                .provider
                .rsplit('/')
                .next()
                .filter(|own| !own.is_empty())
        });
        let mut workplace = Self {
            provider: source
                .or_else(|| types.next())
                .unwrap_or("the provider")
                .to_owned(),
            ..Self::default()
        };
        workplace.learn_from_urls(run, digests);
        let set_up = calls
            .iter()
            .filter(|call| call.change.phase == Phase::Configure);
        let asks_who = |digest: &&&Digest| {
            digest.is_read() && name::ends_with(&run.label(digest.id), ASKS_WHO)
        };
        // The last counts, since a provider may take on a role after it has logged in.
        for digest in set_up
            .flat_map(|call| &run.owned[call.index])
            .chain(digests.iter().rfind(asks_who))
        {
            workplace.learn_from_answer(run, digest);
        }
        workplace.displacement = Realm::ALL
            .into_iter()
            .find_map(|realm| workplace.displacement_in(realm, run, calls));
        workplace
    }

    /// An account or a project counts if no request names another, and a region if most requests go there.
    /// A small number is just an object, as a forge's `/projects/12` is.
    fn learn_from_urls(&mut self, run: &Run, digests: &[&Digest]) {
        let mut counts = BTreeMap::<Realm, IndexMap<String, (usize, ExchangeId)>>::new();
        for summary in digests
            .iter()
            .filter_map(|digest| run.traffic.summary(digest.id))
        {
            for (realm, place) in in_url(&summary.url) {
                counts
                    .entry(realm)
                    .or_default()
                    .entry(place)
                    .or_insert((0, summary.id))
                    .0 += 1;
            }
        }
        for (realm, places) in counts {
            let is_alone = places.len() == 1;
            let commonest = places.into_iter().max_by_key(|(_, (count, _))| *count);
            if let Some((place, (count, exchange))) = commonest
                && (realm == Realm::Region
                    || (is_alone && 2 * count > digests.len() && place.parse::<u32>().is_err()))
            {
                self.realms.insert(realm, (place, exchange));
            }
        }
    }

    fn learn_from_answer(&mut self, run: &Run, digest: &Digest) -> Option<()> {
        let decoded = DecodedExchange::new(
            run.traffic
                .exchange(digest.id)
                .filter(|_| digest.succeeded())?,
        );
        let fields = Fields::of(decoded.returned()?.value.as_ref()?);
        for field in fields.iter().filter(|field| {
            field.row.is_none() && !field.is_list() && field.is_distinctive() && !field.is_hidden()
        }) {
            let (key, text) = (&field.name().text, value::text(&field.value));
            for (realm, place) in in_field(key, &text)
                .into_iter()
                .filter(|(realm, _)| *realm != Realm::Region)
            {
                self.realms.insert(realm, (place, digest.id));
            }
            if let Some([.., principal]) =
                arn_parts(&text).filter(|_| key.eq_ignore_ascii_case("arn"))
            {
                // The third part of an assumed role names the session, which is new in each run.
                self.caller = Some(match principal.strip_prefix("assumed-role/") {
                    Some(role) => format!("role/{}", role.split('/').next()?),
                    None => principal.to_owned(),
                });
            } else if CALLERS.has(key) {
                self.caller.get_or_insert(text.into());
            }
        }
        Some(())
    }

    /// Most objects that the state has elsewhere are not found, and it has none here.
    fn displacement_in(
        &self,
        realm: Realm,
        run: &Run,
        calls: &[&ResourceCall],
    ) -> Option<Displacement> {
        let (mut lost, mut found) = (Vec::new(), 0);
        for call in calls
            .iter()
            .filter(|call| call.refreshes() && call.is_finished)
        {
            let (Some(made_in), asked) = (in_state(call, realm), self.asked_in(realm, run, call))
            else {
                continue;
            };
            // A project has a number beside its name.
            let is_comparable = |(place, _): &&(String, ExchangeId)| {
                place.parse::<u64>().is_ok() == made_in.parse::<u64>().is_ok()
            };
            if asked
                .iter()
                .any(|(place, _)| place.eq_ignore_ascii_case(&made_in))
            {
                return None;
            }
            match asked.iter().find(is_comparable).cloned() {
                Some((works_in, exchange)) if call.dropped_resource() || call.error().is_some() => {
                    lost.push(Displacement {
                        realm,
                        made_in,
                        works_in,
                        exchange,
                    })
                }
                Some(_) => found += 1,
                None => {}
            }
        }
        lost.first().filter(|_| lost.len() > found).cloned()
    }

    /// What the call's own URLs say, or else what is known of the process.
    fn asked_in(
        &self,
        realm: Realm,
        run: &Run,
        call: &ResourceCall,
    ) -> BTreeSet<(String, ExchangeId)> {
        let summaries = run.owned[call.index]
            .iter()
            .filter_map(|digest| run.traffic.summary(digest.id));
        let each = summaries.flat_map(|summary| {
            let places = in_url(&summary.url)
                .into_iter()
                .filter(|(own, _)| *own == realm);
            places.map(|(_, place)| (place, summary.id))
        });
        let mut asked = BTreeSet::from_iter(each);
        if asked.is_empty() && realm == Realm::Account {
            asked.extend(self.realms.get(&realm).cloned());
        }
        asked
    }
}

/// Only the resource's own identifiers count, and not those that it refers to.
fn in_state(call: &ResourceCall, realm: Realm) -> Option<String> {
    let state = call.change.prior.value.as_object()?;
    let identifiers = ["arn", "self_link", "id"]
        .into_iter()
        .filter_map(|key| state.get_key_value(key));
    let named = state
        .iter()
        .filter(|(key, _)| Realm::of_field(key).is_some());
    let texts = identifiers
        .chain(named)
        .filter(|(_, own)| !value::is_hidden(own));
    let mut places = texts
        .filter_map(|(key, own)| Some(in_field(key, own.as_str()?)))
        .flatten();
    places
        .find(|(own, _)| *own == realm)
        .map(|(_, place)| place)
}

fn in_field(key: &str, text: &str) -> Vec<(Realm, String)> {
    let places = match (Realm::of_field(key), arn_parts(text)) {
        (Some(realm), _) => vec![(realm, text.to_owned())],
        (_, Some([.., region, account, _])) => vec![
            (Realm::Account, account.to_owned()),
            (Realm::Region, region.to_owned()),
        ],
        _ if Words("id self_link").has(key) => in_path(text),
        _ => Vec::new(),
    };
    places
        .into_iter()
        .filter(|(_, place)| !place.is_empty())
        .collect()
}

/// The six parts of `arn:partition:service:region:account:resource`.
fn arn_parts(text: &str) -> Option<[&str; 6]> {
    text.starts_with("arn:")
        .then(|| Vec::from_iter(text.splitn(6, ':')).try_into().ok())?
}

fn in_url(url: &Url) -> Vec<(Realm, String)> {
    let is_region = |label: &&str| {
        label.contains('-')
            && label.ends_with(|own: char| own.is_ascii_digit())
            && COMPASS.occur_in(label)
    };
    let region = url.host().rsplit('.').find(is_region);
    let mut places = in_path(url.path());
    places.extend(region.map(|label| (Realm::Region, label.to_owned())));
    places
}

/// As in `/projects/shop/regions/us-east1`.
fn in_path(path: &str) -> Vec<(Realm, String)> {
    let pairs = path.split('/').zip(path.split('/').skip(1));
    let places = pairs.filter_map(|(collection, place)| {
        let realm = Realm::ALL
            .into_iter()
            .find(|realm| collection.strip_suffix('s') == Some(realm.name()))?;
        (place.len() > 1).then(|| (realm, percent_decode_str(place).decode_utf8_lossy().into()))
    });
    places.collect()
}
