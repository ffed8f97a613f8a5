title: One field is sent in another style than its neighbours, and the API's answer has the right name
calls:
  - {request: "POST https://api.test/hooks", body: {targetUrl: "https://hook.test/in", contentType: json, verify_ssl: false}, status: 201, response: {id: h-100, targetUrl: "https://hook.test/in", contentType: json, verifySsl: true}}
findings: [{rule: misspelled-field, severity: error, blame: provider, field: /verify_ssl}]
