title: A request lacks a required field and has a number as a string
about: |
  The API only says that the request is bad. Its schema says why: `zone` is missing, and `size_gb` became a string on its way through a map of strings.
resources:
  - address: acme_volume.data
    configured: {name: data, settings: {size_gb: "100"}}
    unknown: [/id]
calls:
  - request: POST https://api.example.com/v1/volumes
    body: {name: data, spec: {size_gb: "100"}}
    status: 400
    response: {error: Bad request}
findings:
  - {rule: missing-field, severity: error, blame: provider, field: /spec/zone}
  - {rule: wrong-type, severity: error, blame: provider, field: /spec/size_gb}
