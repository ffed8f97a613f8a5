title: A large number is sent in scientific notation
resources:
  - {address: acme_grant.ops, configured: {role: admin, account_id: 123456789}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/grants", body: {role: admin, account_id: "1.23456789e+08"}, status: 404, response: {message: No such account}}
findings: [{rule: altered-value, blame: provider, field: account_id}, {rule: api-error}]
