title: Much looks wrong, and nothing is
about: |
  A 404 before the create, a rate limit that is retried, minutes sent as seconds, a flag sent as its opposite, a `false` that is left out, and a password that never comes back. A healthy apply is quiet.
resources:
  - address: acme_queue.jobs
    configured: &queue {name: jobs, retention_minutes: 10, disable_logging: true, fifo: false, password: not-a-real-password, tags: {team: shop}}
    unknown: [/id]
    state: {<<: *queue, id: q-4711}
calls:
  - request: GET https://api.example.com/v1/queues/jobs
    status: 404
    response: {message: No such queue}
  - request: POST https://api.example.com/v1/queues
    body: &create {queueName: jobs, retentionSeconds: 600, loggingEnabled: false, password: not-a-real-password, tags: [{key: team, value: shop}]}
    status: 429
    response: {message: Slow down}
  - request: POST https://api.example.com/v1/queues
    body: *create
    status: 201
    response: {id: q-4711}
  - request: GET https://api.example.com/v1/queues/q-4711
    response: {id: q-4711, queueName: jobs, retentionSeconds: 600, loggingEnabled: false, fifo: false, tags: [{key: team, value: shop}]}
findings: []
