//! One tree as the bodies of differently built APIs.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use serde_json::Value;

use crate::model::exchange::{Exchange, Headers, Payload};
use crate::wire::value::text;

#[derive(Clone, Copy, Debug)]
pub enum BodyStyle {
    Json,
    /// JSON within `{"data": ...}`.
    Envelope,
    Xml,
    /// A form that is answered in XML.
    Form,
}

#[derive(Clone, Copy, Debug)]
pub enum Style {
    Snake,
    Camel,
    Pascal,
}

impl Style {
    pub const ALL: [Self; 3] = [Self::Snake, Self::Camel, Self::Pascal];

    fn rename(self, tree: &Value) -> Value {
        let name = |key: &String| match self {
            Self::Snake => key.clone(),
            Self::Camel => key.to_lower_camel_case(),
            Self::Pascal => key.to_upper_camel_case(),
        };
        match tree {
            Value::Object(fields) => fields
                .iter()
                .map(|(key, child)| (name(key), self.rename(child)))
                .collect(),
            Value::Array(items) => items.iter().map(|item| self.rename(item)).collect(),
            scalar => scalar.clone(),
        }
    }
}

impl BodyStyle {
    pub const ALL: [Self; 4] = [Self::Json, Self::Envelope, Self::Xml, Self::Form];

    pub fn rewrite(self, exchange: &mut Exchange, style: Style) {
        self.rewrite_body(
            &mut exchange.request.headers,
            &mut exchange.request.body,
            style,
        );
        let response = exchange.response.as_mut().unwrap();
        let format = if matches!(self, Self::Form) {
            Self::Xml
        } else {
            self
        };
        format.rewrite_body(&mut response.headers, &mut response.body, style);
    }

    fn rewrite_body(self, headers: &mut Headers, body: &mut Payload, style: Style) {
        let Ok(tree) = serde_json::from_slice(&body.content) else {
            return;
        };
        let tree = style.rename(&tree);
        let (media_type, content) = match self {
            Self::Json => ("application/json", tree.to_string()),
            Self::Envelope => ("application/json", format!(r#"{{"data": {tree}}}"#)),
            Self::Xml => ("application/xml", element("Pool", &tree)),
            Self::Form => {
                let mut form = form_urlencoded::Serializer::new(String::new());
                (
                    "application/x-www-form-urlencoded",
                    form.extend_pairs(pairs("", &tree)).finish(),
                )
            }
        };
        *headers = Headers(vec![("content-type".into(), media_type.into())]);
        *body = Payload::whole(content);
    }
}

fn element(name: &str, tree: &Value) -> String {
    let content: String = match tree {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, child)| element(key, child))
            .collect(),
        Value::Array(items) => items.iter().map(|item| element("member", item)).collect(),
        scalar => text(scalar).into(),
    };
    format!("<{name}>{content}</{name}>")
}

fn pairs(name: &str, tree: &Value) -> Vec<(String, String)> {
    let below = |key: &str, child| pairs(format!("{name}.{key}").trim_start_matches('.'), child);
    match tree {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, child)| below(key, child))
            .collect(),
        Value::Array(items) => (1..)
            .zip(items)
            .flat_map(|(number, item)| below(&number.to_string(), item))
            .collect(),
        scalar => vec![(name.to_owned(), text(scalar).into())],
    }
}
