title: An unset choice is sent as an empty string, and the refusal names no field
about: After https://github.com/ubiquiti-community/terraform-provider-unifi/issues/252
resources:
  - address: unifi_network.dev
    configured: {name: dev, subnet: 10.25.0.1/24, vlan: 25, ipv6_interface_type: none}
    defaults: {ipv6_client_address_assignment: null, igmp_snooping: false}
    unknown: [/id, /ipv6_client_address_assignment]
calls:
  - request: POST https://unifi.test/api/s/default/rest/networkconf
    body: {name: dev, ip_subnet: 10.25.0.1/24, vlan: 25, vlan_enabled: true, igmp_snooping: false, ipv6_interface_type: none, ipv6_client_address_assignment: ""}
    status: 400
    response: {meta: {rc: error, msg: api.err.InvalidPayload}, data: []}
findings:
  - {rule: unrequested-value, blame: provider, field: ipv6_client_address_assignment}
