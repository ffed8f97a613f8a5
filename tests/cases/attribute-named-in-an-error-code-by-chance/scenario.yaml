title: An attribute that is only looked up shares a word with the code of an unrelated refusal
resources:
  - {address: acme_instance.queue, configured: {name: orders, service: broker-x, size: 3}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/instances", body: {name: orders, size: 3, offer: o-77}, status: 400, response: {code: ServiceGatewayError, message: Out of capacity}}
findings: [{rule: api-error}]
