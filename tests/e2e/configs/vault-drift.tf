terraform {
  required_providers {
    vault = { source = "hashicorp/vault", version = "5.9.0" }
  }
}

provider "vault" {
  address = "https://vault.lab.test:18200"
  token   = "fake-root-token"
}

resource "vault_mount" "notes" {
  path        = "notes"
  type        = "kv"
  description = "Team notes"
}

resource "vault_kv_secret" "database" {
  path      = "${vault_mount.notes.path}/database"
  data_json = jsonencode({ user = "shop", password = "fake-first-password" })
}

resource "vault_token_auth_backend_role" "deploy" {
  role_name        = "deploy"
  allowed_policies = ["Deployer"]
}

resource "vault_mount" "ssh" {
  path = "ssh"
  type = "ssh"
}

resource "vault_ssh_secret_backend_role" "otp" {
  backend      = vault_mount.ssh.path
  name         = "otp"
  key_type     = "otp"
  default_user = "ubuntu"
  cidr_list    = "192.0.2.0/24"
  ttl          = "1h"
}

resource "vault_identity_entity" "stamped" {
  name     = "stamped"
  metadata = { deployed = timestamp() }
}

resource "vault_identity_entity" "bob" {
  name     = "bob"
  policies = ["base"]
}

resource "vault_identity_entity_policies" "bob" {
  entity_id = vault_identity_entity.bob.id
  policies  = ["extra"]
  exclusive = false
}

resource "vault_policy" "first" {
  name   = "shared"
  policy = "path \"notes/*\" { capabilities = [\"read\"] }\n"
}

resource "vault_policy" "second" {
  name       = "shared"
  policy     = "path \"notes/*\" { capabilities = [\"list\"] }\n"
  depends_on = [vault_policy.first]
}

resource "vault_auth_backend" "people" {
  type = "userpass"
  tune {
    default_lease_ttl = "3600s"
  }
}
