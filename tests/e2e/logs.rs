//! The debug logs of real providers, against what the proxy saw of the same run.

use std::collections::HashMap;
use std::sync::Mutex;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::lab::{Workspace, config, loud, route_to};
use crate::peers::{Api, read_body, send};
use crate::support::Ran;

/// A server that answers each method, path and JSON body with a status and JSON.
fn mock(answer: impl Fn(&str, &str, Value) -> (u16, Value) + Send + Sync + 'static) -> Api {
    Api::start(move |head, stream| {
        let sent = serde_json::from_slice(&read_body(head, stream)).unwrap_or_default();
        let mut words = head.split([' ', '?']);
        let (status, body) = answer(words.next().unwrap(), words.next().unwrap(), sent);
        let body = body.to_string();
        let headers = format!(
            "Content-Type: application/json\r\nRetry-After: 1\r\nContent-Length: {}",
            body.len()
        );
        send(
            stream,
            format!("HTTP/1.1 {status} \r\n{headers}\r\n\r\n{body}"),
        );
    })
}

/// Keeps what is put, and refuses an idle timeout of 30 minutes.
fn azure() -> Api {
    let objects = Mutex::new(HashMap::new());
    mock(move |method, path, mut sent| {
        let (mut objects, key) = (objects.lock().unwrap(), path.to_lowercase());
        let error =
            |status, code, message| (status, json!({"error": {"code": code, "message": message}}));
        match method {
            "POST" => {
                let claims = json!({"oid": "11111111-1111-1111-1111-111111111111", "exp": 4_000_000_000_u32});
                let token = format!(
                    "e30.{}.e30",
                    BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())
                );
                (
                    200,
                    json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}),
                )
            }
            "PUT" if sent["properties"]["idleTimeoutInMinutes"] == 30 => error(
                400,
                "InvalidTimeout",
                "idleTimeoutInMinutes of 30 is not offered in this region.",
            ),
            "PUT" => {
                (sent["id"], sent["name"]) = (path.into(), path.rsplit('/').next().into());
                sent["properties"]["provisioningState"] = "Succeeded".into();
                objects.insert(key, sent.clone());
                (200, sent)
            }
            _ if key.ends_with("/providers") => (200, json!({"value": []})),
            _ => match objects.get(&key) {
                Some(object) => (200, object.clone()),
                None => error(404, "ResourceNotFound", "The resource was not found."),
            },
        }
    })
}

/// The calls to `host` in a file, in an order that does not depend on timing.
fn calls(workspace: &Workspace, file: &str, host: &str) -> Vec<String> {
    let listed = workspace
        .run(&["show", file, "--format", "json"])
        .expect(0)
        .json();
    let own = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|call| call["url"].as_str().unwrap().contains(host));
    let mut calls: Vec<_> = own
        .map(|call| {
            let call = workspace
                .run(&["show", file, &call["id"].to_string(), "--format", "json"])
                .json();
            json!([
                call["method"],
                call["url"],
                call["request"]["body"],
                call["status"],
                call["response"]["body"]
            ])
            .to_string()
        })
        .collect();
    calls.sort();
    calls
}

#[test]
fn an_azurerm_apply_gives_the_same_exchanges_from_its_log_as_from_the_proxy() {
    let (azure, workspace) = (azure(), Workspace::new(&config("azurerm")));
    let routing = route_to(azure.address.port(), &["--insecure"]);
    let mut apply = workspace.through(
        &["run", "--no-tap", "--keep-values", "--record", "r.jsonl"],
        &routing,
        &["terraform", "apply", "-auto-approve"],
    );
    apply.env("TF_LOG", "DEBUG").env("TF_LOG_PATH", "apply.log");
    Ran::of(apply.env("ARM_PROVIDER_ENHANCED_VALIDATION", "false")).expect(1);

    let proxied = calls(&workspace, "r.jsonl", "management.azure.com");
    assert!(proxied.len() >= 12, "{proxied:#?}");
    assert_eq!(
        calls(&workspace, "apply.log", "management.azure.com"),
        proxied
    );

    let report = workspace
        .run(&["check", "apply.log", "--config", ".", "--format", "json"])
        .expect(1)
        .json();
    assert_eq!(loud(&report).len(), 1, "{report:#}");
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["rule"], &finding["resource"]],
        ["api-error", "azurerm_public_ip.refused"],
        "{finding:#}"
    );
}
