title: A flag is turned off by a call of its own, a name becomes an id, and an enum is translated
resources:
  - address: acme_server.web
    configured: &server {name: web, monitoring: false, image: debian, tier: standard, locked: true}
    unknown: [/id]
    state: {<<: *server, id: s-100}
calls:
  - {request: "GET https://api.test/images?name=debian", response: {images: [{id: img-4711, name: debian}]}}
  - {request: "POST https://api.test/servers", body: {name: web, image: img-4711, tier: 2}, response: {id: s-100, name: web, monitoring: true, locked: false}}
  - {request: "POST https://api.test/servers/s-100/disable-monitoring", status: 204}
  - {request: "POST https://api.test/servers/s-100/lock", status: 204}
  - {request: "GET https://api.test/servers/s-100", response: {id: s-100, name: web, image: img-4711, tier: 2, monitoring: false, locked: true}}
