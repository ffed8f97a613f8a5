title: A string comes back inside an object, which the provider stores as JSON
resources:
  - {address: acme_site.www, configured: {name: shop, domain: shop.test}, unknown: [/id], state: {id: s-4410, name: shop, domain: '{"_type":"Domain","value":"shop.test"}'}}
calls:
  - {request: "POST https://api.test/sites", body: {name: shop, domain: shop.test}, response: {id: s-4410}}
  - {request: "GET https://api.test/sites/s-4410", response: {id: s-4410, name: shop, domain: {_type: Domain, value: shop.test}}}
findings:
  - {rule: changed-type, severity: error, blame: api, field: domain}
