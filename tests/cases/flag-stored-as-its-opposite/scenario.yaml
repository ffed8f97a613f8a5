title: The API has a flag as configured, and the state has its opposite
resources:
  - {address: acme_port.uplink, configured: {name: uplink, enabled: true}, unknown: [/id], state: {id: p-100, name: uplink, enabled: false}}
calls:
  - {request: "POST https://api.test/ports", body: {name: uplink, disabled: false}, response: {id: p-100}}
  - {request: "GET https://api.test/ports/p-100", response: {id: p-100, name: uplink, disabled: false}}
findings: [{rule: misread-value, blame: provider, field: enabled}]
