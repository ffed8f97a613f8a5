title: A form carries the unset TLS settings as empty strings, and the API refuses one of them
about: After https://github.com/fastly/terraform-provider-fastly/pull/618
resources:
  - address: fastly_service_vcl.shop
    configured: {name: shop, backend: [{name: origin, address: origin.shop.test, port: 443}]}
    defaults: {backend: [{name: origin, address: origin.shop.test, port: 443, ssl_ciphers: "", min_tls_version: ""}]}
    unknown: [/id]
calls:
  - request: POST https://api.fastly.test/service
    headers: {Content-Type: application/x-www-form-urlencoded}
    body: name=shop&type=vcl
    response: {id: 7i6HN3TK9wS159v2gPAZ8A, name: shop, type: vcl}
  - request: POST https://api.fastly.test/service/7i6HN3TK9wS159v2gPAZ8A/version/1/backend
    headers: {Content-Type: application/x-www-form-urlencoded}
    body: name=origin&address=origin.shop.test&port=443&ssl_ciphers=&min_tls_version=
    status: 400
    response: {msg: Bad request, detail: "Invalid value '' for min_tls_version"}
findings:
  - {rule: unrequested-value, blame: provider, field: backend.0.min_tls_version}
