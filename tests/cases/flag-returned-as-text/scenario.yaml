title: A flag comes back as a string, and the provider ends without a state
resources:
  - {address: acme_site.shop, configured: {name: shop, cache_enabled: true}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/sites", body: {name: shop, cache_enabled: true}, response: {id: s-100, name: shop, cache_enabled: "on"}}
findings: [{rule: changed-type, blame: api, field: cache_enabled}]
