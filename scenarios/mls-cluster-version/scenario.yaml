title: A create is refused over the version of a cluster that it only refers to
about: |
  "The MRS cluster version is not supported", says the API, and the resource has a `version` of its own to suspect. The traffic shows that every configured value was sent faithfully, and that an earlier read has the version of the cluster behind the id.

  Rebuilt, with invented traffic, from a public report against the flexibleengine provider.
resources:
  - address: flexibleengine_mls_instance_v1.models
    configured: {name: models, version: 1.2.0, flavor: mls.c2.2xlarge.common, mrs_cluster: [{id: adc28570-4d36-4ea9}]}
    unknown: [/id]
calls:
  - request: GET https://mrs.example.com/v1.1/p1/cluster_infos/adc28570-4d36-4ea9
    response: {cluster: {clusterId: adc28570-4d36-4ea9, clusterName: analysis, clusterState: running, clusterVersion: MRS 3.1.0}}
  - request: POST https://mls.example.com/v1.0/p1/instances
    body: {instance: {name: models, version: 1.2.0, flavorRef: mls.c2.2xlarge.common, mrsCluster: {id: adc28570-4d36-4ea9}}}
    status: 400
    response: {errCode: MLS.10002, externalMessage: The MRS cluster version is not supported!}
findings:
  - {rule: api-error, severity: error, blame: config, field: mrs_cluster.0.id}
