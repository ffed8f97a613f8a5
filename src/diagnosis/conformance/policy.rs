use globset::GlobMatcher;

use crate::diagnosis::finding::{Finding, Place, Rule};
use crate::diagnosis::rules::breach::Breach;
use crate::spec::api::BareSchema;

/// The user's expectations, and the findings that they silence.
#[derive(Default)]
pub struct Policy {
    pub expectations: Vec<BareSchema>,
    pub ignores: Vec<Ignore>,
}

/// Silences the findings that match all that it states.
pub struct Ignore {
    pub rule: Option<Rule>,
    pub resource: Option<GlobMatcher>,
    pub field: Option<GlobMatcher>,
}

impl Policy {
    pub fn silences(&self, finding: &Finding) -> bool {
        self.ignores.iter().any(|ignore| ignore.covers(finding))
    }
}

impl Ignore {
    fn covers(&self, finding: &Finding) -> bool {
        let is_resource = |glob: &GlobMatcher| {
            let resource = finding.resource.as_deref();
            resource.is_some_and(|r| glob.is_match(r) || glob.is_match(without_indexes(r)))
        };
        self.rule.is_none_or(|rule| rule == finding.rule)
            && self.resource.as_ref().is_none_or(is_resource)
            && self
                .field
                .as_ref()
                .is_none_or(|glob| is_field(glob, finding))
    }
}

/// A field goes by its attribute, its pointer, its dotted path on the wire, or its last name.
fn is_field(glob: &GlobMatcher, finding: &Finding) -> bool {
    let parameters = finding.marks.iter().filter_map(|mark| match &mark.place {
        Place::Parameter(name) => Some(name.clone()),
        Place::Body(..) => None,
    });
    let dotted = finding.pointer.as_deref().map(Breach::dotted);
    let mut names = parameters.chain(dotted).chain(finding.attribute.clone());
    finding
        .pointer
        .as_ref()
        .is_some_and(|pointer| glob.is_match(pointer))
        || names.any(|name| {
            let plain = without_indexes(&name);
            let last = plain.rsplit('.').next().unwrap_or_default();
            glob.is_match(&name) || glob.is_match(&plain) || glob.is_match(last)
        })
}

/// `a[0].b["x"].1.c` as `a.b.c`.
pub fn without_indexes(path: &str) -> String {
    let mut pieces = path.split('[');
    let head = pieces.next().unwrap_or_default();
    let tails = pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, tail)| tail));
    let plain: String = std::iter::once(head).chain(tails).collect();
    let keys: Vec<_> = plain
        .split('.')
        .filter(|key| key.parse::<usize>().is_err())
        .collect();
    keys.join(".")
}
