title: The API refuses a read-only field that is only false, without naming it
calls:
  - {request: "POST https://api.test/policies", body: {name: dc1, verified: false}, status: 400, response: {message: Read-only properties are not allowed.}}
findings:
  - {rule: read-only-field, severity: error, blame: provider, field: /verified}
