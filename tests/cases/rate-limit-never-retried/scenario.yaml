title: A rate limit ends the apply
calls:
  - {request: "PUT https://api.test/clients/c-1", body: {name: a}, status: 429, response: {message: Too many requests}}
  - {request: "PUT https://api.test/clients/c-2", body: {name: b}, status: 429, response: {message: Too many requests}}
findings: [{rule: throttled, severity: error, blame: provider}]
