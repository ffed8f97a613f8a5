title: The provider sends an empty path to clear it, and the API keeps the old one
about: After https://github.com/BunnyWay/terraform-provider-bunnynet/issues/8
resources:
  - address: bunnynet_storage_zone.logs
    prior: {id: 40417, name: logs, region: NY, custom_404_file_path: /404.html}
    configured: {name: logs, region: NY}
    defaults: {id: 40417, custom_404_file_path: null}
    state: {id: 40417, name: logs, region: NY, custom_404_file_path: /404.html}
calls:
  - request: POST https://api.bunny.test/storagezone/40417
    body: {Custom404FilePath: "", Rewrite404To200: false, ReplicationZones: []}
    status: 204
  - request: GET https://api.bunny.test/storagezone/40417
    response: {Id: 40417, Name: logs, Region: NY, Custom404FilePath: /404.html, Rewrite404To200: false, ReplicationRegions: []}
findings:
  - {rule: ignored-value, blame: api, field: custom_404_file_path}
