title: A long-running operation ends with an error object
calls:
  - {request: "POST https://api.test/v1/instances", body: {name: db}, response: {name: operations/op-100, done: false}}
  - {request: "GET https://api.test/v1/operations/op-100", response: {name: operations/op-100, done: false}}
  - {request: "GET https://api.test/v1/operations/op-100", response: {name: operations/op-100, done: true, error: {code: 8, message: Quota exceeded}}}
findings: [{rule: api-error, severity: error}]
