title: Two resources are read back by listing them all, and the API has ignored a value of one
resources:
  - {address: acme_hook.build, configured: {name: build-hook, retries: 5}, unknown: [/id]}
  - {address: acme_hook.deploy, configured: {name: deploy-hook, retries: 7}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/hooks", body: {name: build-hook, retries: 5}, status: 201, response: {id: h-1001}}
  - {request: "POST https://api.test/hooks", body: {name: deploy-hook, retries: 7}, status: 201, response: {id: h-1002}}
  - request: GET https://api.test/hooks
    response: [{id: h-1001, name: build-hook, retries: 5}, {id: h-1002, name: deploy-hook, retries: 3}]
findings: [{rule: ignored-value, blame: api, field: retries}]
