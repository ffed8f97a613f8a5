title: The API changes letter case and order and adds defaults, and the provider keeps what was configured
resources:
  - address: acme_zone.shop
    configured: &zone {name: Shop.Test, protocol: tcp, servers: [b.ns.test, a.ns.test], force_destroy: true, script: echo hello, size: 1Gi, port: 443}
    unknown: [/id]
    state: {<<: *zone, id: z-100}
calls:
  - {request: "POST https://api.test/zones", body: {name: Shop.Test, protocol: tcp, servers: [b.ns.test, a.ns.test], script: ZWNobyBoZWxsbw==, size: 1Gi, port: 443}, response: {id: z-100}}
  - {request: "GET https://api.test/zones/z-100", response: {id: z-100, name: shop.test., protocol: TCP, servers: [a.ns.test, b.ns.test, default.ns.test], size: 1024Mi, port: "443", ttl: 300}}
