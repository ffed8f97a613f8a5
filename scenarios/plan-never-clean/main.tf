resource "vault_pki_secret_backend_role" "web" {
  backend = "pki-int"
  name    = "web"
  ttl     = "24h"
}

resource "vault_mount" "notes" {
  path        = "notes"
  description = "Team notes"
}

resource "vault_mount" "apps" {
  path        = "apps"
  description = "Secrets of the shop"
}
