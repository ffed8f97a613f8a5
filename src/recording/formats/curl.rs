//! Requests as commands for a POSIX shell.

use http::HeaderName;

use crate::model::exchange::{Flaw, Request};
use crate::spec::api::takes_body;

/// Headers that describe the recorded connection or framing, which curl makes anew.
const FRAMING: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
];

/// Headers that describe AWS's signed chunks, and the checksum that follows them.
const CHUNKING: [&str; 3] = [
    "x-amz-decoded-content-length",
    "x-amz-sdk-checksum-algorithm",
    "x-amz-trailer",
];
const DIGEST: &str = "x-amz-content-sha256";

/// A longer body goes through a pipe, as systems limit the length of an argument.
const ARGUMENT_LIMIT: usize = 32 << 10;

/// A command that sends the request again. It holds no control character but line breaks.
pub fn command(request: &Request) -> String {
    let body = &request.body.content;
    let inline = plain(body).filter(|text| text.len() <= ARGUMENT_LIMIT);
    let mut lines = vec![first_line(request)];
    lines.extend(headers(request).map(|header| format!("-H {}", word(&header))));

    let mut command = String::new();
    if request.body.flaw.is_some_and(|f| f != Flaw::Undecodable) {
        command.push_str("# The recording does not hold this request's body as it was sent.\n");
    }
    match inline {
        Some("") => {}
        Some(text) => lines.push(format!("--data-raw {}", quoted(text))),
        None => {
            command.push_str(&format!("{} |\n", printf(body)));
            lines.push("--data-binary @-".into());
        }
    }
    command + &lines.join(" \\\n  ")
}

fn first_line(request: &Request) -> String {
    let url = request.url.as_str();
    let mut line = String::from("curl");
    match request.method.as_str() {
        "GET" if request.body.content.is_empty() => {}
        "HEAD" => line.push_str(" --head"),
        method => line.push_str(&format!(" -X {}", word(method))),
    }
    let accepted = request.headers.get("accept-encoding").unwrap_or_default();
    let options = [
        (accepted.contains("gzip"), " --compressed"),
        (url.contains(['[', ']', '{', '}']), " --globoff"),
        (request.url.path().contains("/."), " --path-as-is"),
        (!url.starts_with("http"), " --proto '=http,https' --url"),
    ];
    line.extend(options.iter().filter(|o| o.0).map(|o| o.1));
    format!("{line} {}", word(url))
}

fn headers(request: &Request) -> impl Iterator<Item = String> {
    let still_coded = request.body.flaw == Some(Flaw::Undecodable);
    let digest = request.headers.get(DIGEST).unwrap_or_default();
    let lost_chunks =
        !still_coded && digest.starts_with("STREAMING-") && !digest.ends_with("-EVENTS");
    // An invalid name is left out: curl would take `@name` for a file to read.
    let kept = request.headers.iter().filter(move |(name, value)| {
        HeaderName::try_from(*name).is_ok_and(|name| match name.as_str() {
            "host" => *value != request.url.authority(),
            "content-encoding" => still_coded,
            name if CHUNKING.contains(&name) => !lost_chunks,
            name => !FRAMING.contains(&name),
        })
    });
    let written = kept.map(move |(name, value)| match value {
        _ if lost_chunks && name.eq_ignore_ascii_case(DIGEST) => {
            format!("{name}: UNSIGNED-PAYLOAD")
        }
        "" => format!("{name};"),
        _ => format!("{name}: {value}"),
    });
    // Without this, curl would label the body as a form.
    let unlabelled = !request.body.content.is_empty() && request.headers.media_type().is_none();
    // curl states no length without a body, for which Azure and Google answer 411.
    let is_empty = request.body.content.is_empty()
        && (takes_body(&request.method) || request.headers.get("content-length").is_some());
    written
        .chain(unlabelled.then(|| "Content-Type:".into()))
        .chain(is_empty.then(|| "Content-Length: 0".into()))
}

/// The text, if a terminal shows all of it as it is.
fn plain(bytes: &[u8]) -> Option<&str> {
    let shows = |c: char| c == '\n' || c.is_ascii_graphic() || c.escape_debug().len() == 1;
    str::from_utf8(bytes).ok().filter(|t| t.chars().all(shows))
}

fn word(text: &str) -> String {
    match plain(text.as_bytes()) {
        Some(text) if !text.is_empty() && text.bytes().all(|b| b.is_ascii_uppercase()) => {
            text.into()
        }
        Some(text) => quoted(text),
        None => format!("\"$({})\"", printf(text.as_bytes())),
    }
}

/// Always single quotes: in double ones, an interactive shell still expands `!`.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn printf(bytes: &[u8]) -> String {
    let mut format = String::with_capacity(bytes.len());
    for (index, &byte) in bytes.iter().enumerate() {
        let special = matches!(byte, b'\'' | b'\\' | b'%') || (index, byte) == (0, b'-');
        if special || !matches!(byte, b' '..=b'~') {
            format.push_str(&format!("\\{byte:03o}"));
        } else {
            format.push(byte.into());
        }
    }
    format!("printf '{format}'")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::exchange::Payload;

    fn put(url: &str, headers: &[(&str, &str)], body: &[u8]) -> Request {
        Request {
            method: "PUT".into(),
            url: url.into(),
            headers: headers.iter().copied().collect(),
            body: Payload::whole(body.to_vec()),
            ..Request::default()
        }
    }

    #[test]
    fn framing_headers_are_left_to_curl() {
        let headers = [
            ("Host", "api.test"),
            ("Content-Length", "4"),
            ("@/etc/passwd", "x"),
            ("X-Empty", ""),
        ];
        assert_eq!(
            command(&put("https://api.test/a[0]", &headers, b"@it's")),
            "curl -X PUT --globoff 'https://api.test/a[0]' \\\n  -H 'X-Empty;' \\\n  -H 'Content-Type:' \\\n  --data-raw '@it'\\''s'"
        );
    }

    #[test]
    fn an_empty_write_states_its_length() {
        let mut request = put("https://api.test/a", &[], b"");
        assert!(command(&request).ends_with("-H 'Content-Length: 0'"));
        request.method = "GET".into();
        assert_eq!(command(&request), "curl 'https://api.test/a'");
    }

    #[test]
    fn a_body_without_its_chunks_is_not_announced_as_streaming() {
        let headers = [
            ("Content-Encoding", "aws-chunked"),
            ("X-Amz-Content-Sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER"),
            ("X-Amz-Decoded-Content-Length", "2"),
            ("X-Amz-Sdk-Checksum-Algorithm", "CRC32"),
            ("X-Amz-Trailer", "x-amz-checksum-crc32"),
            ("Content-Type", "text/plain"),
        ];
        assert_eq!(
            command(&put("https://s3.test/a", &headers, b"hi")).replace("\\\n  ", ""),
            "curl -X PUT 'https://s3.test/a' -H 'X-Amz-Content-Sha256: UNSIGNED-PAYLOAD' -H 'Content-Type: text/plain' --data-raw 'hi'"
        );
    }

    /// What a stand-in for curl gets from the shell: its arguments, then its input.
    #[cfg(unix)]
    fn received(request: &Request) -> Vec<u8> {
        let command = command(request);
        assert!(!command.contains(|c: char| c.is_control() && c != '\n'));
        let script = format!("curl() {{ printf '<%s>' \"$@\"; cat; }}\n{command}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script]).output().unwrap().stdout
    }

    #[cfg(unix)]
    #[test]
    fn shell_syntax_reaches_curl_as_text() {
        let headers = [("Content-Type", "a\u{1b}[2J'$(echo x)")];
        let request = put("https://a.test/`echo x`;'", &headers, b"$HOME\n\\'\"");
        assert_eq!(
            String::from_utf8(received(&request)).unwrap(),
            "<-X><PUT><https://a.test/`echo x`;'><-H><Content-Type: a\u{1b}[2J'$(echo x)><--data-raw><$HOME\n\\'\">"
        );
    }

    #[cfg(unix)]
    #[test]
    fn every_byte_of_a_binary_body_survives() {
        let body: Vec<u8> = b"-%s".iter().copied().chain(0..=255).collect();
        let received = received(&put("https://a.test/", &[], &body));
        assert!(received.ends_with(&[b"<--data-binary><@->", &body[..]].concat()));
    }
}
