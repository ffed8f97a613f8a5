title: A setting of `false` is never sent, and the next plan wants to destroy the cluster
about: |
  The apply succeeds, but the cluster comes back with Istio on. The provider left `support_istio = false` out of the create request. Sending the value might not have helped: this API had stopped honouring it.

  Rebuilt, with invented traffic, from a public report against the huaweicloud provider.
resources:
  - address: huaweicloud_cce_cluster.main
    configured: {name: shop, flavor_id: cce.s1.small, vpc_id: 6d1c52e0-vpc, support_istio: false}
    unknown: [/id, /status]
    state: {id: 505fb324, name: shop, flavor_id: cce.s1.small, vpc_id: 6d1c52e0-vpc, support_istio: true, status: Available}
calls:
  - request: POST https://cce.example.com/api/v3/projects/p1/clusters
    headers: {X-Auth-Token: not-a-real-token}
    body:
      apiversion: v3
      kind: Cluster
      metadata: {name: shop}
      spec: {flavor: cce.s1.small, hostNetwork: {vpc: 6d1c52e0-vpc}}
    status: 201
    response:
      apiVersion: v3
      kind: Cluster
      metadata: {name: shop, uid: 505fb324}
      status: {phase: Creating, jobID: 9dddd5ce}
  - request: GET https://cce.example.com/api/v3/projects/p1/jobs/9dddd5ce
    response: {kind: Job, status: {phase: Running}}
  - request: GET https://cce.example.com/api/v3/projects/p1/jobs/9dddd5ce
    response: {kind: Job, status: {phase: Running}}
  - request: GET https://cce.example.com/api/v3/projects/p1/jobs/9dddd5ce
    response: {kind: Job, status: {phase: Success}}
  - request: GET https://cce.example.com/api/v3/projects/p1/clusters/505fb324
    response:
      apiVersion: v3
      kind: Cluster
      metadata: {name: shop, uid: 505fb324}
      spec: {flavor: cce.s1.small, hostNetwork: {vpc: 6d1c52e0-vpc}, supportIstio: true}
      status: {phase: Available}
findings:
  - {rule: dropped-value, severity: error, blame: provider, field: support_istio}
