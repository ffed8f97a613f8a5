title: A replacing PUT leaves out the description, which did not change, and so clears it
about: After https://github.com/nutanix/terraform-provider-nutanix/issues/1199
resources:
  - address: nutanix_cluster_profile_v2.edge
    prior: {id: 7c1f0a52, name: edge, description: Branch offices, allowed_overrides: [NTP]}
    configured: {name: edge, description: Branch offices, allowed_overrides: [NTP, SMTP]}
    defaults: {id: 7c1f0a52}
    state: {id: 7c1f0a52, name: edge, description: "", allowed_overrides: [NTP, SMTP]}
calls:
  - request: GET https://prism.test/api/clustermgmt/v4.0/config/cluster-profiles/7c1f0a52
    response: {data: {extId: 7c1f0a52, name: edge, description: Branch offices, allowedOverrides: [NTP]}}
  - request: PUT https://prism.test/api/clustermgmt/v4.0/config/cluster-profiles/7c1f0a52
    body: {name: edge, allowedOverrides: [NTP, SMTP]}
    status: 202
    response: {data: {extId: task-5521}}
  - request: GET https://prism.test/api/prism/v4.0/config/tasks/task-5521
    response: {data: {extId: task-5521, status: SUCCEEDED, operationDescription: Update profile}}
  - request: GET https://prism.test/api/clustermgmt/v4.0/config/cluster-profiles/7c1f0a52
    response: {data: {extId: 7c1f0a52, name: edge, allowedOverrides: [NTP, SMTP]}}
findings:
  - {rule: dropped-value, blame: provider, field: description}
