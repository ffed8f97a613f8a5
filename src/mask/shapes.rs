//! Secrets that give themselves away in free text by their shape, or by the command that they are in.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secrets::MaskScope;
use super::{looks, names};

/// Where secrets are in a text.
pub type SecretRanges = Vec<(Range<usize>, MaskScope)>;

/// In each, the group is the secret. What is around it stays, so that a replayed value still parses.
const SHAPES: [&str; 9] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])*((?:[^-]|-[^-])*?[^-\s])(?:\s|\\[rn])*(?:-----|\z)",
    // Providers read a JWT's claims; only its signature makes it a credential.
    r"eyJ[\w-]{8,}\.eyJ[\w-]{2,}\.([\w-]{8,})",
    // A password may have a slash in it, but digits before one are a port.
    r#"://[^/\s:@"]*:([^/\s"]+|[^/\s@"]*[^/\s@"\d][^/\s@"]*/[^\s@"]{0,128})@[\w\[]"#,
    // A data source name of Go's MySQL driver.
    r#"\b\w+:([^\s@"{]+)@(?:tcp|unix)\("#,
    r"Bearer ([\w.~+/-]{16,}=*)",
    r"(?i:authorization)\W{1,4}(?:Basic|[Tt]oken) ([\w.~+/-]{8,}=*)",
    r"hooks\.slack\.com/services/([\w/]{20,})",
    r"api\.telegram\.org/bot(\d+:[\w-]{20,})",
    r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
];

/// What the tokens of well-known issuers start with.
const PREFIXES: &str = concat!(
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|sa|c)[-_]|xox[abeprs]-|xapp-|hv[sbr]\.|ya29\.|AIza|GOCSPX-",
    r"|[sr]k_(?:live|test)_|whsec_|do[opr]_v1_|sk-|npm_|pypi-|hf_|SG\.|dckr_pat_|shp(?:at|ss|ca)_",
    r"|lin_api_|tskey-|dapi|NRAK-|sntry[su]_|pul-|dp\.(?:st|pt|sa)\.|ATATT|AGE-SECRET-KEY-|PMAK-|sq0(?:atp|csp)-"
);

/// Passwords on a command line. In each, the group is the word, with its quotes.
const COMMANDS: [&str; 6] = [
    r"\b(?:mysql|mariadb)\w*\b[^\n|;&]{0,300}? -p(WORD)",
    r#"\bcurl\b[^\n|;&]{0,300}? (?:-u ?|--user[ =])["']?[^\s:"']*:(WORD)"#,
    r"\b(?:(?:docker|podman|buildah|skopeo|registry|oras|az|oc|cf) login|sshpass|mongo(?:sh)?)\b[^\n|;&]{0,300}? ?-p +(WORD)",
    r"\bredis-cli\b[^\n|;&]{0,300}? -a +(WORD)",
    r#"\b(?:echo|printf) +(?:-\w +)?["']?[\w.-]+:([^\n|]{1,200}?)["']? *\| *(?:sudo +)?chpasswd"#,
    r#"\bchpasswd *<<< *["']?[\w.-]+:(WORD)"#,
];
const WORD: &str = r#"'[^'\n]+'|"[^"\n]+"|[^\s"'\\;|]+"#;

/// The hosts and paths of URLs that let whoever knows them post messages.
const WEBHOOKS: &str = r"://(?:[\w.-]*\.)?(?:(?:web)?hooks?\.[\w.-]+|discord(?:app)?\.com/api/webhooks|events\.[\w.]*pagerduty\.com/integration)";

/// Every match of the patterns above has one of these, a prefix or an `@`. The second is the first
/// in base64, and the third starts gzip in base64.
const SHAPE_HINTS: &str = r"-----BEGIN|LS0tLS1CRUdJTi|H4sI|eyJ|Bearer |uthorization|hook|telegram|pagerduty|AKIA|ASIA|\.atlasv1\.|mysql|mariadb|curl | login |sshpass|mongo|redis-cli|chpasswd|base64 ";

/// No match without an `@` is shorter than `mysql -px`.
const SHORTEST_SHAPE: usize = 9;

/// Without Unicode, so that bytes which are not UTF-8 hide no secret.
#[allow(
    clippy::expect_used,
    reason = "the patterns are fixed, and a skipped one would leak"
)]
pub fn compile(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("a built-in pattern is valid")
}

/// Whether the bytes have a telling name or shape anywhere. Most do not, and need no closer look.
pub fn may_hold_secret(bytes: &[u8]) -> bool {
    may_have_name(bytes) || may_have_shape(bytes)
}

pub fn may_have_name(bytes: &[u8]) -> bool {
    // Case-insensitive matching would rule out the regex crate's vectorised search.
    static NAME: LazyLock<Regex> = LazyLock::new(|| compile(names::HINTS));
    NAME.is_match(&bytes.to_ascii_lowercase())
}

fn may_have_shape(bytes: &[u8]) -> bool {
    static HINTS: LazyLock<[Regex; 2]> = LazyLock::new(|| [SHAPE_HINTS, PREFIXES].map(compile));
    bytes.contains(&b'@')
        || (bytes.len() >= SHORTEST_SHAPE && HINTS.iter().any(|hint| hint.is_match(bytes)))
}

/// Where the secrets of a known shape are.
pub fn shaped(text: &[u8]) -> SecretRanges {
    static CERTAIN: LazyLock<Vec<Regex>> = LazyLock::new(|| SHAPES.map(compile).into());
    // A token with a prefix, and one in place of a URL's user.
    static IF_RANDOM: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let prefixed = format!(r"\b((?:{PREFIXES}|\w{{14}}\.atlasv1\.)[\w.-]{{19,}}\w)");
        let as_user = r"https?://([\w.~%+=-]{12,})(?::(?:x-oauth-basic)?)?@";
        vec![compile(&prefixed), compile(as_user)]
    });
    static IN_COMMANDS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        COMMANDS
            .map(|command| compile(&command.replace("WORD", WORD)))
            .into()
    });
    if !may_have_shape(text) {
        return Vec::new();
    }
    let is_token = |range: &Range<usize>| {
        !looks::is_words(&text[range.clone()]) || is_vendors(&text[range.clone()])
    };
    let tokens = groups(&*IF_RANDOM, text).filter(is_token);
    let certain = groups(&*CERTAIN, text).filter(|range| text[range.clone()] != *b"x-oauth-basic");
    let passwords = groups(&*IN_COMMANDS, text).map(|word| unquoted(text, word));
    let passwords = passwords.filter(|word| !is_reference(&text[word.clone()]));
    (certain
        .chain(tokens)
        .map(|range| (range, MaskScope::Everywhere)))
    .chain(passwords.map(|range| (range, MaskScope::IfDistinct)))
    .chain(in_webhooks(text))
    .collect()
}

/// Unlike `sk-` and `npm_`, these prefixes start no ordinary names.
fn is_vendors(token: &[u8]) -> bool {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^(?:gh[pousr]_|github_pat_|glpat-|xox|hv[sbr]\.|ya29|AIza|[sr]k_|dop_|sk-proj-)")
    });
    PREFIX.is_match(token)
}

fn groups<'a>(
    patterns: impl IntoIterator<Item = &'a Regex>,
    text: &'a [u8],
) -> impl Iterator<Item = Range<usize>> {
    let found = patterns
        .into_iter()
        .flat_map(|shape| shape.captures_iter(text));
    found.filter_map(|found| Some(found.get(1)?.range()))
}

fn unquoted(text: &[u8], word: Range<usize>) -> Range<usize> {
    match text[word.clone()] {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => word.start + 1..word.end - 1,
        _ => word,
    }
}

/// `$TOKEN` and `{{password}}` refer to a secret that is elsewhere.
pub fn is_reference(value: &[u8]) -> bool {
    matches!(value, [b'$' | b'{', ..])
}

pub fn is_webhook(url: &[u8]) -> bool {
    static URL: LazyLock<Regex> = LazyLock::new(|| compile(&format!("^https?{WEBHOOKS}")));
    URL.is_match(url)
}

fn in_webhooks(text: &[u8]) -> SecretRanges {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| compile(&format!(r#"{WEBHOOKS}(/[^\s"'<>\\]+)"#)));
    // Slack's path has a shape of its own, and is masked as a whole.
    let paths = groups([&*PATH], text).filter(|path| {
        !text[..path.start].ends_with(b".slack.com")
            || !text[path.clone()].starts_with(b"/services/")
    });
    paths
        .flat_map(|path| private_parts(&text[..path.end], path.start))
        .collect()
}

/// The parts of a URL's path and query, which start at `from`, that are no plain words or numbers.
pub fn private_parts(url: &[u8], from: usize) -> SecretRanges {
    let parts = looks::pieces(&url[from..], |byte| b"/?&=@#".contains(byte));
    let parts = parts.map(|part| from + part.start..from + part.end);
    let is_private = |part: &[u8]| {
        let has_digit = part.iter().any(u8::is_ascii_digit);
        part.len() >= 6
            && (!looks::is_words(part)
                || (has_digit && part.len() >= 12 && looks::is_distinct(part)))
    };
    let parts = parts.filter(|part| is_private(&url[part.clone()]));
    parts.map(|part| (part, MaskScope::IfDistinct)).collect()
}

/// Where the path starts, if the whole text is an HTTP URL.
pub fn url_target(text: &[u8]) -> Option<usize> {
    let rest = (text.strip_prefix(b"https://")).or(text.strip_prefix(b"http://"))?;
    let host = memchr::memchr2(b'/', b'?', rest).unwrap_or(rest.len());
    (!rest.contains(&b' ')).then_some(text.len() - rest.len() + host)
}

/// Where base64 may stand within other text, as in a script or a cloud-init file.
pub fn base64_runs(text: &[u8]) -> Vec<Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#"[\s"',]((?:[A-Za-z0-9+/]{64,76}\r?\n)*[A-Za-z0-9+/]{24,}={0,2})"#)
    });
    if text.len() <= 24 {
        return Vec::new();
    }
    groups([&*RUN], text).collect()
}
