title: A 503 and a 404 after the create are both retried with success
resources:
  - {address: acme_group.ops, configured: {name: ops}, unknown: [/id], state: {id: g-100, name: ops}}
calls:
  - {request: "POST https://api.test/groups", body: {name: ops}, status: 503, response: Unavailable}
  - {request: "POST https://api.test/groups", body: {name: ops}, status: 201, response: {id: g-100}}
  - {request: "GET https://api.test/groups/g-100", status: 404, response: {message: Not found}}
  - {request: "GET https://api.test/groups/g-100", response: {id: g-100, name: ops, errors: [], last_error: null}}
