title: A plan that never comes clean
about: |
  Three resources will change. Vault keeps a duration in seconds, somebody has changed a
  description by hand, and the third change is an edit of the configuration.
resources:
  - address: vault_pki_secret_backend_role.web
    configured: {backend: pki-int, name: web, ttl: 24h}
    defaults: {id: pki-int/roles/web}
    prior: {id: pki-int/roles/web, backend: pki-int, name: web, ttl: "86400"}
  - address: vault_mount.notes
    phase: read
    prior: {id: notes, path: notes, description: Team notes}
    state: {id: notes, path: notes, description: Do not use}
  - address: vault_mount.notes
    configured: {path: notes, description: Team notes}
    defaults: {id: notes}
    prior: {id: notes, path: notes, description: Do not use}
  - address: vault_mount.apps
    configured: {path: apps, description: Secrets of the shop}
    defaults: {id: apps}
    prior: {id: apps, path: apps, description: Secrets}
calls:
  - request: GET https://vault.example.com/v1/pki-int/roles/web
    response: {data: {ttl: 86400, max_ttl: 0, allow_subdomains: false}}
  - request: GET https://vault.example.com/v1/sys/mounts/notes
    response: {data: {type: kv, description: Do not use}}
  - request: GET https://vault.example.com/v1/sys/mounts/apps
    response: {data: {type: kv, description: Secrets}}
findings:
  - {rule: normalized-value, severity: warning, blame: provider, field: ttl}
  - {rule: outside-change, severity: warning, blame: unknown, field: description}
