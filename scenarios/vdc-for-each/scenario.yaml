title: Validation fails under `for_each`, on a value that is not known yet
about: |
  The maintainers first suspected Terraform itself. The plugin protocol shows that the provider validated `service_class` while it was still unknown. No request is made.

  Rebuilt from a public report against the cloudavenue provider.
resources:
  - address: cloudavenue_vdc.site
    phase: validate
    configured: {name: null, service_class: null}
    unknown: [/name, /service_class]
    errors:
      - {summary: Invalid service class, detail: "The service class must be one of ECO, STD, HP or VOIP.", pointer: /service_class}
findings:
  - {rule: rejected-unknown, severity: error, blame: provider, field: service_class}
