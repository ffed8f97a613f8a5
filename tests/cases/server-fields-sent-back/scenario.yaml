title: An update sends back fields that only the server sets, and a value of the user's is not in the enum
resources:
  - address: acme_app.web
    prior: {id: a-100, name: web, tier: basic, created_at: "2026-01-01T00:00:00Z"}
    configured: {name: web, tier: platinum}
    defaults: {id: a-100, created_at: "2026-01-01T00:00:00Z"}
calls:
  - {request: "PUT https://api.test/apps/a-100", body: {name: web, tier: platinum, created_at: "2026-01-01T00:00:00Z", colour: red}, status: 400, response: {message: Bad request}}
findings:
  - {rule: read-only-field, severity: error, blame: provider, field: created_at}
  - {rule: invalid-value, severity: error, blame: config, field: tier}
  - {rule: unknown-field, severity: error, blame: provider, field: /colour}
