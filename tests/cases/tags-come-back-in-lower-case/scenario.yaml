title: The API stores tags in lower case, so the state differs from the plan
about: After https://github.com/SolarFactories/terraform-provider-dependencytrack/issues/148
resources:
  - address: dependencytrack_project.shop
    configured: {name: shop, active: true, tags: [Collection-Shop, web]}
    unknown: [/id]
    state: {id: 0b6f7d7e-52c4-4c0e-8c59-1f0f3e0c7a11, name: shop, active: true, tags: [collection-shop, web]}
calls:
  - request: PUT https://dtrack.test/api/v1/project
    body: {name: shop, active: true, tags: [{name: Collection-Shop}, {name: web}]}
    status: 201
    response: {uuid: 0b6f7d7e-52c4-4c0e-8c59-1f0f3e0c7a11, name: shop, active: true, tags: [{name: collection-shop}, {name: web}]}
findings:
  - {rule: normalized-value, blame: provider, field: tags}
