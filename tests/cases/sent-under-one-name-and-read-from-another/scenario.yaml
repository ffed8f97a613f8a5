title: The provider sends an attribute under its own name, and reads it from the API's
resources:
  - address: acme_job.report
    configured: {name: report, schedule: daily, timezone: Europe/Oslo}
    unknown: [/id]
    state: {id: j-100, name: report, schedule: daily, timezone: UTC}
calls:
  - request: POST https://api.example.com/jobs
    body: {name: report, schedule: daily, timezone: Europe/Oslo}
    response: {id: j-100}
  - request: GET https://api.example.com/jobs/j-100
    response: {id: j-100, name: report, schedule: daily, tz: UTC}
findings:
  - {rule: misspelled-field, severity: error, blame: provider, field: timezone}
