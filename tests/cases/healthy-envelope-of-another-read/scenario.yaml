title: A later read has zeros in its envelope, under names that the create answered
resources:
  - {address: acme_lease.ci, configured: {name: builder}, unknown: [/id, /lease_seconds], state: {id: l-4711, name: builder, lease_seconds: 3600}}
calls:
  - {request: "POST https://api.test/leases", body: {name: builder}, response: {grant: {id: l-4711, lease_seconds: 3600}}}
  - {request: "GET https://api.test/leases/l-4711", response: {lease_seconds: 0, data: {id: l-4711, name: builder}}}
