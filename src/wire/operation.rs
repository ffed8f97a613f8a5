//! What a request does, as far as the wire says so without a schema.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use memchr::memmem;
use regex::Regex;
use serde_json::Value;

use crate::model::exchange::Request;
use crate::wire::body;
use crate::wire::pattern::pattern;

/// A longer text is not the name of an operation.
const NAME_LIMIT: usize = 128;

const VERBS: [(Effect, &str); 4] = [
    (
        Effect::Read,
        "check count describe download exists fetch filter find get head list lookup preview query \
         read retrieve scan search select show simulate test validate view watch",
    ),
    (
        Effect::Create,
        "allocate clone copy create import insert launch new provision register",
    ),
    (
        Effect::Update,
        "add assign associate attach authorize change configure detach disable disassociate edit \
         enable modify patch put rename replace resize revoke set tag unassign untag update upsert",
    ),
    (
        Effect::Delete,
        "delete deprovision deregister destroy drop purge release remove terminate unregister",
    ),
];

/// The few operations whose first word misleads.
const PHRASES: [(Effect, &str); 4] = [
    (Effect::Create, "run_instances"),
    (Effect::Create, "request_certificate"),
    (Effect::Delete, "schedule_key_deletion"),
    (Effect::Other, "check_in"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    /// Such as `CreateQueue`; `None` where the method and path already say it all.
    pub name: Option<String>,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Read,
    Create,
    Update,
    Delete,
    /// Changes something, or may; the wire does not say how.
    Other,
}

/// Identifies a request, given its decoded body.
pub fn identify(request: &Request, body: Option<&Value>) -> Operation {
    if let Some(operation) = graphql(request, body) {
        return operation;
    }
    let name = name_in_head(request)
        .or_else(|| name_in_body(request, body?))
        .or_else(|| request.operation.clone());
    let effect = match (request.method.as_str(), &name) {
        ("HEAD" | "OPTIONS" | "LIST", _) => Effect::Read,
        ("DELETE", _) => Effect::Delete,
        ("GET", Some(name)) => effect_of(name).unwrap_or(Effect::Read),
        ("GET", None) => Effect::Read,
        ("PUT" | "PATCH", Some(name)) => effect_of(name).unwrap_or(Effect::Update),
        ("PUT" | "PATCH", None) => Effect::Update,
        ("POST", Some(name)) => effect_of(name).unwrap_or(Effect::Other),
        ("POST", None) => effect_of_post(request),
        _ => Effect::Other,
    };
    Operation { name, effect }
}

/// The name alone. It is on the proxy's path, so it decodes only bodies that can hold one.
pub fn name(request: &Request) -> Option<String> {
    static MARKS: LazyLock<[memmem::Finder; 3]> =
        LazyLock::new(|| ["\"query\"", "\"jsonrpc\"", "Action="].map(memmem::Finder::new));

    name_in_head(request).or_else(|| {
        let content = &request.body.content;
        let [query, json_rpc, action] = &*MARKS;
        let has = |mark: &memmem::Finder| mark.find(content).is_some();
        if request.method == "GET" {
            graphql(request, None)?.name
        } else if request.method != "POST" {
            None
        } else if content.trim_ascii_start().starts_with(b"{") {
            (has(query) || has(json_rpc)).then_some(())?;
            let body = body::decode(&request.headers, &request.body);
            identify(request, body.value.as_ref()).name
        } else {
            has(action).then(|| action_in(content))?
        }
    })
}

fn name_in_head(request: &Request) -> Option<String> {
    let (headers, path) = (&request.headers, request.url.path());
    let named_by = |header| headers.get(header).map(|value| value.trim_matches('"'));
    let is_rpc = headers.get("smithy-protocol").is_some()
        || named_by("content-type").is_some_and(|label| label.starts_with("application/grpc"))
        || path.starts_with("/twirp/")
        || path.contains("/service/") && path.rsplit('/').nth(1) == Some("operation");
    let qualified = ["x-amz-target", "x-acs-action", "x-tc-action", "soapaction"]
        .into_iter()
        .find_map(named_by)
        .or(is_rpc.then_some(path));
    if let Some(qualified) = qualified {
        return checked(qualified.rsplit(['.', '/', '#']).next()?);
    }
    let query = request.url.query()?;
    let hinted = || query.split('&').find_map(|pair| pair.strip_prefix("x-id="));
    action_in(query.as_bytes()).or_else(|| checked(hinted()?))
}

fn action_in(form: &[u8]) -> Option<String> {
    let mut pairs = form.split(|byte| *byte == b'&');
    let action = pairs.find_map(|pair| pair.strip_prefix(b"Action="))?;
    checked(str::from_utf8(action).ok()?)
}

fn name_in_body(request: &Request, body: &Value) -> Option<String> {
    if body.get("jsonrpc").is_some() {
        checked(body.get("method")?.as_str()?)
    } else {
        // In JSON, `Action` is an ordinary field, as in a policy.
        body.get("Action").and(action_in(&request.body.content))
    }
}

fn checked(name: &str) -> Option<String> {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
    let is_name = (1..=NAME_LIMIT).contains(&name.len()) && name.bytes().all(is_part);
    is_name.then(|| name.to_owned())
}

fn graphql(request: &Request, body: Option<&Value>) -> Option<Operation> {
    static DEFINITION: LazyLock<Regex> = pattern!(&{
        let head = r"(?:^|\})\s*(?:(query|mutation|subscription)\b\s*(\w*)[^{]*)?";
        let first_field = r"\{\s*(?:\w+\s*:\s*)?([A-Za-z_]\w*|\.\.\.)\s*[\w({}@,.]";
        let ascii = |part: &str| {
            part.replace(r"\w", "[[:word:]]")
                .replace(r"\b", r"(?-u:\b)")
        };
        ascii(&[head, first_field].concat())
    });

    let document = match body {
        Some(body) => body.get("query")?.as_str()?.into(),
        None if request.url.path().ends_with("graphql") => {
            let mut pairs = request.url.query_pairs();
            pairs.find(|(name, _)| name == "query")?.1
        }
        None => return None,
    };
    let lines = document
        .lines()
        .filter(|l| !l.trim_start().starts_with('#'));
    let document = lines.collect::<Vec<_>>().join("\n");
    let chosen = body.and_then(|body| body.get("operationName")?.as_str());
    let mut definitions = DEFINITION.captures_iter(&document);
    let first = definitions.next()?;
    let is_chosen = |found: &regex::Captures| found.get(2).map(|name| name.as_str()) == chosen;
    let found = match definitions.find(is_chosen) {
        Some(later) if chosen.is_some() && !is_chosen(&first) => later,
        _ => first,
    };
    let part = |index| found.get(index).map_or("", |part| part.as_str());
    let (keyword, name, field) = (part(1), part(2), part(3));
    // A monitor's `query` may hold a selector in braces.
    if keyword.is_empty() && !request.url.path().contains("graphql") {
        return None;
    }
    let effect = match keyword {
        "mutation" => [field, name]
            .into_iter()
            .filter_map(effect_of)
            .find(|effect| *effect != Effect::Read)
            .unwrap_or(Effect::Other),
        _ => Effect::Read,
    };
    let name = checked(name).or_else(|| checked(field));
    Some(Operation { name, effect })
}

/// By the first word, as in `CreateQueue`, or else the last, as in `host.create`.
pub fn effect_of(name: &str) -> Option<Effect> {
    let name = name.to_snake_case();
    if let Some((effect, _)) = PHRASES.iter().find(|(_, phrase)| *phrase == name) {
        return Some(*effect);
    }
    let mut words = name.split('_');
    let first = words.find(|word| !["admin", "batch", "bulk", "transact"].contains(word))?;
    let last = words.next_back();
    // `TagCreate` creates a tag, but `GetUpdate` only reads and `StartQuery` does not.
    let leading = effect_of_verb(first);
    let trailing = last.filter(|last| ["create", "update", "delete", "get"].contains(last));
    match (leading, trailing) {
        (None, Some(last)) => effect_of_verb(last),
        (_, Some(last)) if first == "tag" => effect_of_verb(last),
        // These change a resource that stays.
        _ if first == "remove" && name.contains("_from_") => Some(Effect::Update),
        (Some(Effect::Create | Effect::Delete), _) if last == Some("tags") => Some(Effect::Update),
        _ => leading,
    }
}

fn effect_of_verb(word: &str) -> Option<Effect> {
    let has_word = |verbs: &str| verbs.split(' ').any(|verb| verb == word);
    let found = VERBS.iter().find(|(_, verbs)| has_word(verbs));
    found.map(|(effect, _)| *effect)
}

/// A POST creates, unless its URL ends in a verb: Google's `:setIamPolicy`, Azure's `/listKeys`, `.list` or `?get`.
fn effect_of_post(request: &Request) -> Effect {
    let overridden = request.headers.get("x-http-method-override");
    if let Some(effect) = overridden.and_then(effect_of) {
        return effect;
    }
    let last = request.url.path().trim_end_matches('/').rsplit('/').next();
    let last = last.unwrap_or_default();
    let bare_key = request
        .url
        .query()
        .and_then(|query| query.split('&').next())
        .filter(|key| !key.contains('='));
    if let Some(effect) = bare_key.and_then(effect_of) {
        return effect;
    }
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    if let Some(effect) = last.rsplit_once('.').and_then(|(_, verb)| {
        if verb == "info" {
            Some(Effect::Read)
        } else {
            effect_of_verb(verb)
        }
    }) {
        return effect;
    }
    match last.split_once(':') {
        Some((_, verb)) if is_word(verb) => effect_of(verb).unwrap_or(Effect::Other),
        // Collections such as `tagKeys` and `testSuites` start with words that are also nouns.
        _ if is_word(last) => {
            let verb = last.split(|c: char| c.is_ascii_uppercase()).next();
            let verbs = "add delete describe disable enable get list lookup remove search set update validate";
            verb.filter(|verb| verbs.split(' ').any(|known| known == *verb))
                .and_then(|verb| effect_of_verb(verb).filter(|_| last != "add"))
                .unwrap_or(Effect::Create)
        }
        _ => Effect::Create,
    }
}

#[cfg(test)]
mod tests {
    use super::Effect::*;
    use super::*;
    use crate::model::exchange::Payload;

    #[track_caller]
    fn assert_is(line: &str, header: &str, sent: &str, expected: &str, effect: Effect) {
        let (method, target) = line.split_once(' ').unwrap();
        let request = Request {
            method: method.into(),
            url: format!("https://api.test{target}").as_str().into(),
            headers: header.split_once(": ").into_iter().collect(),
            body: Payload::whole(sent.to_owned()),
            ..Request::default()
        };
        let body = body::decode(&request.headers, &request.body).value;
        let found = identify(&request, body.as_ref());
        assert_eq!(name(&request), found.name);
        assert_eq!(found.name.unwrap_or_default(), expected);
        assert_eq!(found.effect, effect);
    }

    #[test]
    fn rpc_protocols_name_their_operation() {
        let (target, grpc) = (
            "X-Amz-Target: Db_2012.BatchGetItem",
            "Content-Type: application/grpc",
        );
        assert_is("POST /", target, "{}", "BatchGetItem", Read);
        assert_is(
            "POST /",
            "",
            "Version=1&Action=DeleteVpc",
            "DeleteVpc",
            Delete,
        );
        assert_is("POST /", "", "Action=DeleteTags", "DeleteTags", Update);
        assert_is("GET /?Action=RunInstances", "", "", "RunInstances", Create);
        assert_is(
            "POST /service/S/operation/PutAlarm",
            "",
            "",
            "PutAlarm",
            Update,
        );
        assert_is("POST /a.v1.Admin/Reboot", grpc, "", "Reboot", Other);
        assert_is("PUT /key?x-id=PutObject", "", "", "PutObject", Update);
        let call = r#"{"jsonrpc":"2.0","method":"host.create"}"#;
        assert_is("POST /rpc", "", call, "host.create", Create);
    }

    #[test]
    fn graphql_is_named_by_its_operation_or_first_field() {
        for (query, name, effect) in [
            ("{ viewer { id } }", "viewer", Read),
            (
                "# c\nquery Team($id: ID!) { team(id: $id) { id } }",
                "Team",
                Read,
            ),
            (
                "mutation($i:In!){x: tagDelete(input:$i){id}}",
                "tagDelete",
                Delete,
            ),
            (
                "fragment F on T { id } mutation M { createRule { ...F } }",
                "M",
                Create,
            ),
        ] {
            let body = serde_json::json!({ "query": query }).to_string();
            assert_is("POST /graphql", "", &body, name, effect);
        }
    }

    #[test]
    fn rest_calls_go_by_method_unless_the_path_ends_in_a_verb() {
        assert_is("POST /v1/t:getIamPolicy", "", "", "", Read);
        assert_is("POST /v1/t:restart", "", "", "", Other);
        assert_is("POST /accounts/a/listKeys", "", "", "", Read);
        assert_is("POST /v3/tagKeys", "", r#"{"Action":"Allow"}"#, "", Create);
        assert_is("POST /monitors", "", r#"{"query":"{ up }"}"#, "", Create);
        assert_is("PATCH /v1/t", "", "", "", Update);
    }
}
