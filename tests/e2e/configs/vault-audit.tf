terraform {
  required_providers {
    vault = { source = "hashicorp/vault", version = "5.9.0" }
  }
}

provider "vault" {
  address = "https://vault.lab.test:18200"
  token   = "fake-root-token"
}

resource "vault_auth_backend" "cert" {
  type = "cert"
}

resource "vault_mount" "pki" {
  path = "pki"
  type = "pki"
}

resource "vault_pki_secret_backend_root_cert" "root" {
  backend     = vault_mount.pki.path
  type        = "internal"
  common_name = "lab.test"
  key_type    = "ec"
  key_bits    = 256
}

resource "vault_cert_auth_backend_role" "web" {
  backend              = vault_auth_backend.cert.path
  name                 = "web"
  certificate          = vault_pki_secret_backend_root_cert.root.certificate
  allowed_common_names = ["web.example"]
}
