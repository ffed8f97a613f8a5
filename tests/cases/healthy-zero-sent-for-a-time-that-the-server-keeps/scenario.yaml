title: An update sends a whole Go struct, with zeros in the fields that the server moves on by itself
resources:
  - address: acme_rule.web
    prior: {id: r-100, source: shop, description: Old words}
    configured: {source: shop, description: New words}
    defaults: {id: r-100}
    state: {id: r-100, source: shop, description: New words}
calls:
  - request: GET https://api.example.com/rules/r-100
    response: {ID: r-100, Source: shop, Description: Old words, ModifyIndex: 14}
  - request: PUT https://api.example.com/rules/r-100
    body: {ID: r-100, Source: shop, Description: New words, ModifyIndex: 0}
  - request: GET https://api.example.com/rules/r-100
    response: {ID: r-100, Source: shop, Description: New words, ModifyIndex: 20}
