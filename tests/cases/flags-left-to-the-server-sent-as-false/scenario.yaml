title: A permission that the plan leaves to the server is sent as false
resources:
  - {address: acme_user.ann, configured: {login: ann}, unknown: [/id, /can_upload], state: {id: u-100, login: ann, can_upload: false}}
calls:
  - {request: "POST https://api.test/users", body: {login: ann, can_upload: false}, response: {id: u-100, login: ann, can_upload: false, can_download: true}}
findings: [{rule: unrequested-value, blame: provider, field: can_upload}]
