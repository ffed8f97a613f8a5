title: A server's deployment fails, and the provider stores it as created
about: After https://github.com/latitudesh/terraform-provider-latitudesh/issues/30
resources:
  - address: latitudesh_server.db
    configured: {hostname: db-1, plan: c2-small-x86, site: ASH}
    unknown: [/id]
    state: {id: sv_Kp3W9, hostname: db-1, plan: c2-small-x86, site: ASH}
calls:
  - request: POST https://api.latitude.test/servers
    body: {data: {type: servers, attributes: {hostname: db-1, plan: c2-small-x86, site: ASH}}}
    status: 201
    response: {data: {id: sv_Kp3W9, type: servers, attributes: {hostname: db-1, status: "off", plan: {slug: c2-small-x86}}}}
  - request: GET https://api.latitude.test/servers/sv_Kp3W9
    response: {data: {id: sv_Kp3W9, type: servers, attributes: {hostname: db-1, status: deploying, plan: {slug: c2-small-x86}}}}
  - request: GET https://api.latitude.test/servers/sv_Kp3W9
    response: {data: {id: sv_Kp3W9, type: servers, attributes: {hostname: db-1, status: failed_deployment, plan: {slug: c2-small-x86}}}}
findings:
  - {rule: api-error}
