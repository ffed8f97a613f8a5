title: Two resources of a kind interleave, with opposite flags
resources:
  - {address: 'acme_bucket.b["logs"]', configured: {name: logs, public: false}, unknown: [/id], state: {id: b-101, name: logs, public: false}}
  - {address: 'acme_bucket.b["site"]', configured: {name: site, public: true}, unknown: [/id], state: {id: b-102, name: site, public: true}}
calls:
  - {request: "POST https://api.test/buckets", body: {name: site, public: true}, response: {id: b-102}}
  - {request: "POST https://api.test/buckets", body: {name: logs}, response: {id: b-101}}
  - {request: "GET https://api.test/buckets", response: {buckets: [{id: b-101, name: logs, public: false}, {id: b-102, name: site, public: true}]}}
  - {request: "GET https://api.test/buckets/b-101", response: {id: b-101, name: logs, public: false}}
  - {request: "GET https://api.test/buckets/b-102", response: {id: b-102, name: site, public: true}}
