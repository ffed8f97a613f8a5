# Secrets that a plan reads back without sending them.
terraform {
  required_providers {
    vault = { source = "hashicorp/vault" }
  }
}

provider "vault" {
  address = "https://vault.lab.test:18200"
  token   = "fake-root-token"
}

resource "vault_mount" "kv" {
  path = "apps"
  type = "kv"
}

resource "vault_generic_secret" "db" {
  path      = "${vault_mount.kv.path}/db"
  data_json = jsonencode({ user = "web", password = "fake-db-password", port = 5432 })
}

resource "vault_identity_entity" "web" {
  name     = "web"
  metadata = { motto = "say ${sensitive("Plum7Otter")}" }
}
