title: A lifetime in minutes is sent unconverted in a field of seconds
resources:
  - {address: acme_session_policy.web, configured: {name: web, idle_timeout_minutes: 30}, unknown: [/id], state: {id: p-100, name: web, idle_timeout_minutes: 0}}
calls:
  - {request: "POST https://api.test/policies", body: {name: web, idleTimeoutSeconds: 30}, response: {id: p-100}}
  - {request: "GET https://api.test/policies/p-100", response: {id: p-100, name: web, idleTimeoutSeconds: 30}}
findings: [{rule: altered-value, blame: provider, field: idle_timeout_minutes}]
