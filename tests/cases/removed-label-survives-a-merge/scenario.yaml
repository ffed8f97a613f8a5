title: A label is removed, the patch only lists the others, and the API merges
resources:
  - address: acme_disk.data
    prior: {id: d-100, name: data, labels: {team: shop, legacy: old-world}}
    configured: {name: data, labels: {team: shop}}
    defaults: {id: d-100}
    state: {id: d-100, name: data, labels: {team: shop, legacy: old-world}}
calls:
  - {request: "PATCH https://api.test/disks/d-100", body: {labels: {team: shop}}, status: 204}
  - {request: "GET https://api.test/disks/d-100", response: {id: d-100, name: data, labels: {team: shop, legacy: old-world}}}
findings: [{rule: uncleared-value, blame: provider, field: labels.legacy}]
