title: An update sends a zero for a counter that the server keeps, and nothing reads the object afterwards
resources:
  - address: acme_network.guests
    prior: {id: net-4071, name: guests, lease: 86400}
    configured: {name: guests, lease: 7200}
    defaults: {id: net-4071}
    state: {id: net-4071, name: guests, lease: 7200}
calls:
  - request: GET https://api.test/networks/net-4071
    response: {id: net-4071, name: guests, lease: 86400, ModifyIndex: 16}
  - {request: "PUT https://api.test/networks/net-4071", body: {name: guests, lease: 7200, ModifyIndex: 0}, response: {}}
