title: Why is this destroyed or replaced?
about: |
  A small edit, and the plan destroys five resources: a block was renamed, an item was taken out
  of a list, and a network's new range takes its gateway along.
resources:
  - address: acme_policy.old
    prior: {id: readers, name: readers, rules: read}
  - address: acme_policy.new
    configured: {name: readers, rules: read}
    unknown: [/id]
  - address: acme_user.staff[0]
    prior: {id: u-1, name: alice}
    configured: {name: bruno}
    unknown: [/id]
    forces_replacement: [/name]
  - address: acme_user.staff[1]
    prior: {id: u-2, name: bruno}
  - address: acme_network.main
    prior: {id: net-41, range: 10.0.0.0/16}
    configured: {range: 10.1.0.0/16}
    unknown: [/id]
    forces_replacement: [/range]
  - address: acme_gateway.main
    prior: {id: gw-7, network_id: net-41}
    configured: {network_id: null}
    unknown: [/id, /network_id]
    forces_replacement: [/network_id]
