title: A rule's logging mode is neither sent nor read, so the state hides that the default applies
about: After https://github.com/signalsciences/terraform-provider-sigsci/issues/178
resources:
  - address: sigsci_corp_rule.quiet
    configured: {type: request, enabled: true, reason: Health checks, requestlogging: none}
    unknown: [/id]
    state: {id: 64a1c9e07f, type: request, enabled: true, reason: Health checks, requestlogging: none}
calls:
  - request: POST https://dashboard.sigsci.test/api/v0/corps/acme/rules
    body: {type: request, enabled: true, reason: Health checks}
    response: {id: 64a1c9e07f, type: request, enabled: true, reason: Health checks, requestlogging: sampled}
  - request: GET https://dashboard.sigsci.test/api/v0/corps/acme/rules/64a1c9e07f
    response: {id: 64a1c9e07f, type: request, enabled: true, reason: Health checks, requestlogging: sampled}
findings:
  - {rule: dropped-value, blame: provider, field: requestlogging}
