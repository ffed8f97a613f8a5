title: A new object is not in the list that the provider reads it from
resources:
  - {address: acme_token.ci, configured: {name: ci-deploy, scope: write}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/tokens", body: {name: ci-deploy, scope: write}, status: 201, response: {id: tok-100, name: ci-deploy}}
  - {request: "GET https://api.test/tokens?name=ci-deploy", response: {items: [], total: 0}}
findings: [{rule: read-after-write}]
