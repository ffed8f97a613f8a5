title: A body that was built by hand does not parse
calls:
  - {request: "POST https://api.test/policies", headers: {Content-Type: application/json}, body: '{"name": "web", "rules": ["read",]}', status: 400, response: {message: Bad request}}
findings: [{rule: malformed-body, severity: error}]
