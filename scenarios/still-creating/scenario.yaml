title: Why is it still creating?
about: |
  Terraform only says "Still creating...". The API has no capacity for one instance, and the
  provider retries in silence. It polls a database that is still on its way.
resources:
  - address: acme_instance.gpu
    configured: {name: trainer, size: gpu-large}
    unknown: [/id]
    unfinished: true
  - address: acme_database.orders
    configured: {name: orders, engine: postgres}
    unknown: [/id]
    unfinished: true
calls:
  - request: POST https://api.example.com/databases
    body: {name: orders, engine: postgres}
    status: 202
    response: {id: db-1042, name: orders, engine: postgres, status: creating}
  - &refused
    request: POST https://api.example.com/instances
    body: {name: trainer, size: gpu-large}
    status: 503
    response: {code: InsufficientCapacity, message: There is no capacity in this zone right now.}
  - &poll
    request: GET https://api.example.com/databases/db-1042
    response: {id: db-1042, name: orders, engine: postgres, status: backing-up}
  - *refused
  - *poll
  - *refused
  - *poll
findings:
  - {rule: api-error, severity: warning, blame: api}
