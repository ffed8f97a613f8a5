title: An unset number is sent as zero, and the API then has zero where the state expects its default
resources:
  - {address: acme_check.web, configured: {name: web, url: "https://shop.test"}, defaults: {timeout: null}, unknown: [/id]}
calls:
  - {request: "POST https://api.test/checks", body: {name: web, url: "https://shop.test", timeout: 0}, status: 400, response: {message: timeout must be between 1 and 60}}
findings: [{rule: unrequested-value, severity: error, blame: provider, field: timeout}]
