title: Only the first item of a list is sent
resources:
  - {address: acme_rule.web, configured: {name: web, sources: [10.0.0.0/8, 192.168.0.0/16]}, unknown: [/id], state: {id: r-100, name: web, sources: [10.0.0.0/8]}}
calls:
  - {request: "POST https://api.test/rules", body: {name: web, sources: [10.0.0.0/8]}, response: {id: r-100}}
  - {request: "GET https://api.test/rules/r-100", response: {id: r-100, name: web, sources: [10.0.0.0/8]}}
findings: [{rule: dropped-value, blame: provider, field: sources}]
