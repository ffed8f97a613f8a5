title: The minimum is sent as the maximum and the other way round, and the call is refused
resources:
  - {address: acme_pool.web, configured: {name: web, min_size: 2, max_size: 8}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/pools", body: {name: web, minSize: 8, maxSize: 2}, status: 422, response: {message: minSize must not exceed maxSize}}
findings: [{rule: altered-value, blame: provider}]
