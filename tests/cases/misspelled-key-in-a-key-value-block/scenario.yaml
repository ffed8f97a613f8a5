title: The misspelled name is the user's own, written as the key of a block
resources:
  - {address: acme_job.nightly, configured: {name: nightly, parameter: [{key: maxretries, value: "4"}]}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/jobs", body: {name: nightly, parameters: {maxretries: "4"}}, status: 400, response: {message: Bad request}}
findings: [{rule: misspelled-field, severity: error, blame: config}]
