title: A list is sent under the singular of its name, and the API's own stays empty
resources:
  - {address: acme_team.ops, configured: {name: ops, members: [ann-7, bob-9]}, unknown: [/id], state: {id: t-100, name: ops, members: []}}
calls:
  - {request: "POST https://api.test/teams", body: {name: ops, member: [ann-7, bob-9]}, response: {id: t-100}}
  - {request: "GET https://api.test/teams/t-100", response: {id: t-100, name: ops, members: []}}
findings: [{rule: misspelled-field, blame: provider, field: members}]
