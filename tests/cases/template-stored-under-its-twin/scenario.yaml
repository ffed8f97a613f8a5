title: The request template is stored as the response template
about: After https://github.com/F5Networks/terraform-provider-bigip/issues/955
resources:
  - address: bigip_ltm_request_log_profile.access
    configured: {name: /Common/access, requestlog_template: "kind=request $CLIENT_IP", responselog_template: "kind=response $HTTP_STATUS"}
    unknown: [/id]
    state: {id: /Common/access, name: /Common/access, requestlog_template: "kind=request $CLIENT_IP", responselog_template: "kind=request $CLIENT_IP"}
calls:
  - request: POST https://bigip.test/mgmt/tm/ltm/profile/request-log
    body: {name: /Common/access, requestLogTemplate: "kind=request $CLIENT_IP", responseLogTemplate: "kind=response $HTTP_STATUS"}
    response: {name: access, fullPath: /Common/access, requestLogTemplate: "kind=request $CLIENT_IP", responseLogTemplate: "kind=response $HTTP_STATUS"}
  - request: GET https://bigip.test/mgmt/tm/ltm/profile/request-log/~Common~access
    response: {name: access, fullPath: /Common/access, requestLogTemplate: "kind=request $CLIENT_IP", responseLogTemplate: "kind=response $HTTP_STATUS"}
findings:
  - {rule: misread-value, blame: provider, field: responselog_template}
