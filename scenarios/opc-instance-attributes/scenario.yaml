title: An attribute that the documentation offers "cannot be set"
about: |
  The provider's own schema marks the nested attribute computed-only, so no configuration can set it. No request is made.

  Rebuilt from a public report against the opc provider.
resources:
  - address: opc_compute_orchestrated_instance.web
    phase: validate
    configured: {name: web, instance: [{name: web-1, instance_attributes: '{"userdata":{}}'}]}
    schema:
      - {path: name, required: true}
      - {path: instance.name, required: true}
      - {path: instance.instance_attributes, computed: true}
    errors:
      - {summary: '"instance.0.instance_attributes": this field cannot be set'}
findings:
  - {rule: unsettable-attribute, severity: error, field: instance.0.instance_attributes}
