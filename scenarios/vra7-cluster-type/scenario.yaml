title: A cluster size "is not integer", though the provider sent an integer
about: |
  The reporter blamed the provider. The traffic shows that it sent the number 1, that the API turned it into the string "1", and that the API's own job then failed over it, inside a 200. An older provider worked only because it did not send `_cluster`, which `tfwire diff` of the two runs shows.

  Rebuilt, with invented traffic, from a public report against the vra7 provider.
resources:
  - address: vra7_deployment.web
    configured:
      catalog_item_id: 74f4a273-item
      description: Web server
      resource_configuration: [{component_name: Linux, cluster: 1}]
    unknown: [/id]
calls:
  - request: POST https://vra.example.com/api/consumer/entitledCatalogItems/74f4a273-item/requests
    body: {catalogItemId: 74f4a273-item, description: Web server, data: {Linux: {data: {_cluster: 1, cpu: 2}}}}
    status: 201
    response: {id: ef5e04bb, state: SUBMITTED, description: Web server}
  - request: GET https://vra.example.com/api/consumer/requests/ef5e04bb
    response: {id: ef5e04bb, state: IN_PROGRESS, description: Web server}
  - request: GET https://vra.example.com/api/consumer/requests/ef5e04bb
    response:
      id: ef5e04bb
      description: Web server
      requestData:
        entries:
          - key: Linux
            value:
              type: complex
              values:
                entries:
                  - {key: _cluster, value: {type: string, value: "1"}}
                  - {key: cpu, value: {type: integer, value: 2}}
      state: PROVIDER_FAILED
      requestCompletion: {completionDetails: Cluster size is not integer for a component in the blueprint}
findings:
  - {rule: changed-type, severity: error, blame: api}
