title: The last block is removed, and the empty list is left out of the update
resources:
  - address: acme_monitor.web
    prior: {id: m-100, name: web, alert: [{channel: pager, after: 5}]}
    configured: {name: web}
    defaults: {id: m-100, alert: []}
    state: {id: m-100, name: web, alert: [{channel: pager, after: 5}]}
calls:
  - {request: "PUT https://api.test/monitors/m-100", body: {name: web}, response: {id: m-100, name: web, alerts: [{channel: pager, after: 5}]}}
findings: [{rule: uncleared-value, blame: provider}]
