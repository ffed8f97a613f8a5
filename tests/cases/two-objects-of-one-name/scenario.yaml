title: An update makes a second object of the same name, and the state takes the first
resources:
  - {address: acme_filter.errors, prior: {id: errors, name: errors, pattern: ERROR}, configured: {name: errors, pattern: FATAL}, defaults: {id: errors}, state: {id: errors, name: errors, pattern: ERROR}}
calls:
  - {request: "PUT https://api.test/filters/errors", body: {name: errors, pattern: FATAL}, status: 204}
  - {request: "GET https://api.test/filters/errors", response: {filters: [{name: errors, pattern: ERROR}, {name: errors, pattern: FATAL}]}}
findings:
  - {rule: misread-value, blame: unknown, field: pattern}
