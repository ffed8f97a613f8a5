title: A list is joined with one separator and split at another
resources:
  - address: acme_job.backup
    configured: {name: backup, tags: [prod, db]}
    unknown: [/id]
    state: {id: j-100, name: backup, tags: ["prod,db"]}
calls:
  - request: POST https://api.example.com/jobs
    body: {name: backup, tags: "prod,db"}
    response: {id: j-100}
  - request: GET https://api.example.com/jobs/j-100
    response: {id: j-100, name: backup, tags: "prod,db"}
findings:
  - {rule: misread-value, severity: error, blame: provider, field: tags}
