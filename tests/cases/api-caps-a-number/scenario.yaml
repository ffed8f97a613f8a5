title: The API silently caps a number, and no state is at hand
resources:
  - {address: acme_record.www, configured: {name: www, ttl: 30}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/zones/z-1/records", body: {name: www, ttl: 30}, response: {result: {id: rec-100, name: www, ttl: 120}, success: true, errors: []}}
findings: [{rule: ignored-value, blame: api, field: ttl}]
