title: An update switches off a flag that has no attribute, and only a read of the whole collection shows that it was on
resources:
  - address: acme_network.guests
    prior: {id: net-4071, name: guests, lease: 86400}
    configured: {name: guests, lease: 7200}
    defaults: {id: net-4071}
calls:
  - request: GET https://api.test/networks
    response: {data: [{id: net-1002, name: office, lease: 600, guard: false}, {id: net-4071, name: guests, lease: 86400, guard: true}]}
  - {request: "PUT https://api.test/networks/net-4071", body: {name: guests, lease: 7200, guard: false}, response: {id: net-4071, name: guests, lease: 7200, guard: false}}
findings: [{rule: unrequested-value, severity: error, blame: provider, field: /guard}]
