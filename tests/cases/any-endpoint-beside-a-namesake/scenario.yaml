title: A resource for any endpoint writes to a path that fits another resource's name and type
resources:
  - {address: acme_policy.ops, configured: {name: ops, priority: 10}, state: {id: ops, name: ops, priority: 10}}
  - {address: acme_generic_endpoint.raw, configured: {path: policies/password/ops, data_json: '{"priority":20}'}, state: {id: policies/password/ops, path: policies/password/ops, data_json: '{"priority":15}'}}
calls:
  - {request: "PUT https://api.test/v1/policies/acl/ops", body: {priority: 10}, status: 204}
  - {request: "PUT https://api.test/v1/policies/password/ops", body: {priority: 20}, status: 204}
  - {request: "GET https://api.test/v1/policies/password/ops", response: {priority: 15}}
  - {request: "GET https://api.test/v1/policies/acl/ops", response: {name: ops, priority: 10}}
findings:
  - {rule: ignored-value, blame: api, field: data_json}
