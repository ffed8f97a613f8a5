title: A new object is not found, and the provider gives up
calls:
  - {request: "POST https://api.test/groups", body: {name: ops}, status: 201, response: {id: g-100, name: ops}}
  - {request: "GET https://api.test/groups/g-100", status: 404, response: {message: No such group}}
findings: [{rule: read-after-write, severity: error}]
