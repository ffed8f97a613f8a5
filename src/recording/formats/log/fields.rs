//! Dialects that log an exchange as fields: AWS's, the SDK's newer transport, and azapi's.

use serde_json::{Map, Value};

use super::content::{body, leading_document};
use super::envelope::Entry;
use super::halves::{Half, Halves, Start};
use super::hclog::{LogFields, plain};
use crate::model::exchange::Headers;

type Reader = fn(&Entry, &LogFields) -> Option<Half>;

const MESSAGES: [(&str, Reader); 4] = [
    ("HTTP Request Sent", aws_request),
    ("HTTP Response Received", aws_response),
    ("Sending HTTP Request", sdk_request),
    ("Received HTTP Response", sdk_response),
];

pub fn read(entry: &Entry, halves: &mut Halves) -> Option<()> {
    let first_line = entry.first_line();
    let heading = &first_line[..first_line.floor_char_boundary(256)];
    if let Some((_, after)) = heading.split_once("Live traffic: ") {
        let json = leading_document(&entry.text[heading.len() - after.len()..])?;
        return read_azapi(entry, &serde_json::from_str(json).ok()?, halves);
    }
    let (end, reader) = MESSAGES
        .iter()
        .find_map(|(message, reader)| Some((heading.find(message)? + message.len(), reader)))?;
    let fields = entry.fields_after(end);
    let call = fields.text("tf_req_id");
    halves.push(Half {
        call,
        ..reader(entry, &fields)?
    });
    Some(())
}

fn aws_request(entry: &Entry, fields: &LogFields) -> Option<Half> {
    let start = Start::Method(present(fields.text("http.method"))?);
    let url = present(fields.text("http.url"))?;
    Some(Half {
        url,
        ..aws_half(entry, fields, start, "request")
    })
}

fn aws_response(entry: &Entry, fields: &LogFields) -> Option<Half> {
    let start = Start::Status(fields.text("http.status_code").parse().ok()?, String::new());
    Some(aws_half(entry, fields, start, "response"))
}

fn aws_half(entry: &Entry, fields: &LogFields, start: Start, side: &str) -> Half {
    let headers = prefixed(&fields.0, &format!("http.{side}.header."));
    let content = fields.text(&format!("http.{side}.body"));
    let operation = fields.text("rpc.method") + &fields.text("aws.operation");
    Half {
        // An exchange has no id of its own.
        key: fields.text("tf_req_id") + &fields.text("tf_backend.req_id") + &operation,
        operation: operation
            .rsplit('/')
            .next()
            .map(str::to_owned)
            .and_then(present),
        body: body(
            &headers,
            &content,
            fields.number(&format!("http.{side}_content_length")),
        ),
        headers,
        ..Half::new(entry, start)
    }
}

fn sdk_request(entry: &Entry, fields: &LogFields) -> Option<Half> {
    let start = Start::Method(present(fields.text("tf_http_req_method"))?);
    let url = present(fields.text("tf_http_req_uri"))?;
    Some(Half {
        url,
        ..sdk_half(entry, fields, start, "tf_http_req_body")
    })
}

fn sdk_response(entry: &Entry, fields: &LogFields) -> Option<Half> {
    let status = fields.text("tf_http_res_status_code");
    let line = fields.text("tf_http_res_status_reason");
    let reason = line.strip_prefix(&status).unwrap_or(&line).trim();
    let start = Start::Status(status.parse().ok()?, reason.to_owned());
    Some(sdk_half(entry, fields, start, "tf_http_res_body"))
}

fn sdk_half(entry: &Entry, fields: &LogFields, start: Start, body_key: &str) -> Half {
    // Headers stand among the logger's own fields, and alone start with a capital.
    let headers = fields
        .0
        .iter()
        .filter(|(key, _)| key.starts_with(char::is_uppercase));
    let headers = headers
        .map(|(key, value)| (key.as_str(), plain(value)))
        .collect();
    Half {
        key: fields.text("tf_http_trans_id"),
        body: body(
            &headers,
            &fields.text(body_key),
            fields.number("Content-Length"),
        ),
        headers,
        ..Half::new(entry, start)
    }
}

fn read_azapi(entry: &Entry, traffic: &Value, halves: &mut Halves) -> Option<()> {
    let (request, response) = (&traffic["request"], &traffic["response"]);
    let half = |side: &Value, start| {
        let headers = side["headers"].as_object();
        let headers = headers
            .map(|headers| prefixed(headers, ""))
            .unwrap_or_default();
        Half {
            body: body(&headers, &plain(&side["body"]), None),
            headers,
            ..Half::new(entry, start)
        }
    };
    let answer = match response["statusCode"].as_u64()?.try_into().ok()? {
        0 => Half::new(entry, Start::Error(plain(&response["body"]))),
        status => half(response, Start::Status(status, String::new())),
    };
    let start = Start::Method(request["method"].as_str()?.to_owned());
    let url = request["url"].as_str()?.to_owned();
    halves.push_pair(
        Half {
            url,
            ..half(request, start)
        },
        answer,
    );
    Some(())
}

fn present(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn prefixed(fields: &Map<String, Value>, prefix: &str) -> Headers {
    fields
        .iter()
        .filter_map(|(key, value)| {
            Some((key.strip_prefix(prefix)?.replace('_', "-"), plain(value)))
        })
        .collect()
}
