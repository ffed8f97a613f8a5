title: A removed value is cleared by leaving it out of a PUT, and another falls back to the API's default
resources:
  - address: acme_pool.web
    prior: {id: p-100, name: web, description: old words, weight: 5, version: 3}
    configured: {name: web}
    defaults: {id: p-100, description: null, weight: null, version: 3}
    state: {id: p-100, name: web, description: null, weight: null, version: 4}
calls:
  - {request: "PUT https://api.test/pools/p-100", body: {name: web, version: 3}, response: {id: p-100, name: web, weight: 1, version: 4}}
  - {request: "GET https://api.test/pools/p-100", response: {id: p-100, name: web, weight: 1, version: 4}}
