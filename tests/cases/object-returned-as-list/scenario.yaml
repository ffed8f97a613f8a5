title: An empty object comes back as a list, and the provider ends without a state
resources:
  - {address: acme_site.shop, configured: {name: shop, region: north-1, options: {}}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/sites", body: {name: shop, region: north-1, options: {}}, response: {id: s-100, name: shop, region: north-1, options: []}}
findings: [{rule: changed-type, blame: api, field: options}]
