//! Path templates such as `/zones/{zone}/records/{id}:verify`.
//!
//! Router crates refuse what real descriptions hold: two parameters in a segment, a parameter with
//! slashes in mid-path, and templates that differ only in their parameters' names.

use std::cmp::Ordering;

/// Parameters beyond these still match, but their values are not kept.
const MAX_CAPTURES: usize = 12;
/// A longer template is left out, which bounds the recursion.
const MAX_SEGMENTS: usize = 64;
/// Parameters that hold slashes can split a path in very many ways.
const MAX_STEPS: usize = 10_000;

/// The values of a template's parameters in order, still percent-encoded.
pub type Captures<'p> = [&'p str; MAX_CAPTURES];

/// A tree of templates. Literal text matches in any letter case, as Azure's does.
pub struct Router<T> {
    routes: Vec<T>,
    /// Sorted by `compare`.
    literals: Vec<(String, Self)>,
    patterns: Vec<(Pattern, Self)>,
}

pub struct Match<'r, 'p, T> {
    pub route: &'r T,
    pub captures: Captures<'p>,
    /// How much of the path was literal text in the template; more is a closer match.
    pub literal: usize,
}

/// A segment with parameters.
#[derive(PartialEq)]
struct Pattern {
    /// The text before, between and after the parameters.
    around: Vec<String>,
    holds_slashes: bool,
}

impl<T> Default for Router<T> {
    fn default() -> Self {
        Self {
            routes: Vec::new(),
            literals: Vec::new(),
            patterns: Vec::new(),
        }
    }
}

impl<T> Router<T> {
    /// `{+name}` and `{name+}` hold slashes, and so does a parameter that `holds_slashes` names.
    pub fn insert(&mut self, template: &str, holds_slashes: impl Fn(&str) -> bool, route: T) {
        let segments = || template.split('/').filter(|segment| !segment.is_empty());
        if segments().count() > MAX_SEGMENTS {
            return;
        }
        let mut node = self;
        for segment in segments() {
            node = match Pattern::parse(segment, &holds_slashes) {
                Some(pattern) => node.pattern_child(pattern),
                None => node.literal_child(segment),
            };
        }
        node.routes.push(route);
    }

    /// Calls `found` for every template that fits the path.
    pub fn matches<'r, 'p>(&'r self, path: &'p str, found: &mut dyn FnMut(Match<'r, 'p, T>)) {
        let mut search = Search {
            captures: Captures::default(),
            steps: 0,
            found,
        };
        search.descend(self, path.trim_end_matches('/'), 0, 0);
    }

    /// Whether a template starts with this literal segment.
    pub fn starts_with(&self, segment: &str) -> bool {
        self.position(segment).is_ok()
    }

    fn position(&self, segment: &str) -> Result<usize, usize> {
        self.literals
            .binary_search_by(|(literal, _)| compare(literal, segment))
    }

    fn literal_child(&mut self, segment: &str) -> &mut Self {
        let index = self.position(segment).unwrap_or_else(|index| {
            let child = (segment.to_owned(), Self::default());
            self.literals.insert(index, child);
            index
        });
        &mut self.literals[index].1
    }

    fn pattern_child(&mut self, pattern: Pattern) -> &mut Self {
        let known = self.patterns.iter().position(|(p, _)| *p == pattern);
        let index = known.unwrap_or_else(|| {
            self.patterns.push((pattern, Self::default()));
            self.patterns.len() - 1
        });
        &mut self.patterns[index].1
    }
}

/// The names of a template's parameters, in the order of their `Captures`.
pub fn parameters(template: &str) -> impl Iterator<Item = &str> {
    let pieces = template.split('{').skip(1);
    pieces.filter_map(|piece| Some(piece.split_once('}')?.0.trim_matches('+')))
}

/// Whether a segment is like `v1`, `v2beta1`, `2.0` or `2013-04-01`.
pub fn is_version(segment: &str) -> bool {
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    match segment.strip_prefix(['v', 'V']) {
        Some(rest) => starts_with_digit(rest) && rest.len() <= 10 && !rest.contains('-'),
        None => {
            let numeric = |c: char| c.is_ascii_digit() || c == '.' || c == '-';
            segment.contains(['.', '-']) && segment.len() <= 10 && segment.chars().all(numeric)
        }
    }
}

fn compare(a: &str, b: &str) -> Ordering {
    let lower = |byte: u8| byte.to_ascii_lowercase();
    let by_text = || a.bytes().map(lower).cmp(b.bytes().map(lower));
    a.len().cmp(&b.len()).then_with(by_text)
}

impl Pattern {
    fn parse(segment: &str, holds_slashes: impl Fn(&str) -> bool) -> Option<Self> {
        let mut pieces = segment.split('{');
        let mut pattern = Self {
            around: vec![pieces.next()?.to_owned()],
            holds_slashes: false,
        };
        for piece in pieces {
            let (name, after) = piece.split_once('}')?;
            pattern.holds_slashes |= name.contains('+') || holds_slashes(name);
            pattern.around.push(after.to_owned());
        }
        (pattern.around.len() > 1).then_some(pattern)
    }

    /// Stores the parameters' values in `slots` if the text fits.
    fn capture<'p>(&self, text: &'p str, slots: &mut [&'p str]) -> Option<()> {
        let [before, between @ .., after] = self.around.as_slice() else {
            return None;
        };
        let mut rest = text.strip_prefix(before)?.strip_suffix(after)?;
        let mut slots = slots.iter_mut();
        let mut store = |value: &'p str| {
            if let Some(slot) = slots.next() {
                *slot = value;
            }
            (!value.is_empty()).then_some(())
        };
        for separator in between {
            let (value, tail) = rest.split_once(separator)?;
            store(value)?;
            rest = tail;
        }
        store(rest)
    }
}

struct Search<'f, 'r, 'p, T> {
    captures: Captures<'p>,
    steps: usize,
    found: &'f mut dyn FnMut(Match<'r, 'p, T>),
}

impl<'r, 'p, T> Search<'_, 'r, 'p, T> {
    fn descend(&mut self, node: &'r Router<T>, path: &'p str, captured: usize, literal: usize) {
        let path = path.trim_start_matches('/');
        if path.is_empty() {
            for route in &node.routes {
                (self.found)(Match {
                    route,
                    captures: self.captures,
                    literal,
                });
            }
            return;
        }
        let ends = || {
            path.match_indices('/')
                .map(|(at, _)| at)
                .chain([path.len()])
        };
        let (segment, rest) = path.split_once('/').unwrap_or((path, ""));
        if let Ok(index) = node.position(segment) {
            let literal = literal + segment.len() + 1;
            self.descend(&node.literals[index].1, rest, captured, literal);
        }
        for (pattern, child) in &node.patterns {
            let literal = literal + pattern.around.iter().map(String::len).sum::<usize>();
            for end in ends().take(if pattern.holds_slashes { MAX_STEPS } else { 1 }) {
                self.steps += 1;
                if self.steps > MAX_STEPS {
                    return;
                }
                let (text, rest) = path.split_at(end);
                let slots = self.captures.get_mut(captured..).unwrap_or_default();
                if pattern.capture(text, slots).is_some() {
                    self.descend(child, rest, captured + pattern.around.len() - 1, literal);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// The closest template, and its parameters' values.
    fn closest(templates: &[&str], path: &str) -> Option<(String, Vec<String>)> {
        let mut router = Router::default();
        for template in templates {
            router.insert(template, |name| name == "path", *template);
        }
        let mut all = Vec::new();
        router.matches(path, &mut |found| all.push(found));
        let best = all.into_iter().max_by_key(|found| found.literal)?;
        let values = parameters(best.route).zip(best.captures);
        let values = values.map(|(_, value)| value.to_owned()).collect();
        Some((best.route.to_string(), values))
    }

    #[test]
    fn literal_text_outranks_a_parameter() {
        let templates = ["/keys/{name}", "/keys/default", "/keys/{name}:rotate"];
        let template = |path| closest(&templates, path).unwrap().0;
        assert_eq!(template("/KEYS/default/"), "/keys/default");
        assert_eq!(template("/keys/a:rotate"), "/keys/{name}:rotate");
        assert_eq!(template("/keys/a"), "/keys/{name}");
        assert_eq!(closest(&templates, "/keys/a/b"), None);
        assert_eq!(closest(&templates, "/keys/"), None);
    }

    #[test]
    fn a_segment_may_hold_two_parameters() {
        let found = closest(&["/compare/{base}...{head}"], "/compare/a...b");
        assert_eq!(found.unwrap().1, ["a", "b"]);
    }

    #[test]
    fn marked_parameters_hold_slashes_anywhere_in_the_path() {
        let values = |template| closest(&[template], "/m/a/b/tune").unwrap().1;
        assert_eq!(values("/m/{path}/tune"), ["a/b"]);
        assert_eq!(values("/{+parent}/{x}/tune"), ["m/a", "b"]);
        assert_eq!(values("/m/{Key+}"), ["a/b/tune"]);
    }

    #[test]
    fn many_ways_to_split_a_path_end_the_search() {
        let template = "/{+a}".repeat(30) + "/end";
        assert_eq!(closest(&[&template], &"/x".repeat(500)), None);
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_filled_template_gives_its_values_back(a in "[aé:%{]{1,5}", b in "[bé.]{1,5}") {
            let found = closest(&["/é/{a}/x{b}:y"], &format!("/é/{a}/x{b}:y"));
            prop_assert_eq!(found.unwrap().1, [a, b]);
        }

        #[test]
        fn any_template_meets_any_path(template in "[/{}+éa]{0,14}", path in "[/éa{}]{0,10}") {
            if let Some((_, values)) = closest(&[&template], &path) {
                prop_assert!(values.iter().all(|value| path.contains(value)));
            }
        }
    }
}
