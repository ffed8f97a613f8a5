# The vault types that the audit's rules were fitted to.
terraform {
  required_providers {
    vault = { source = "hashicorp/vault", version = "5.9.0" }
  }
}

provider "vault" {
  address = "https://vault.lab.test:18200"
  token   = "fake-root-token"
}

resource "vault_auth_backend" "all" {
  for_each = toset(["approle", "cert", "kubernetes", "ldap"])
  type     = each.key
}

resource "vault_mount" "all" {
  for_each    = toset(["aws", "consul", "kv-v2", "pki", "transit"])
  path        = "${each.key}-engine"
  type        = each.key
  description = "An engine"
}

resource "vault_policy" "web" {
  name   = "web"
  policy = "path \"apps/*\" {\n  capabilities = [\"read\"]\n}\n"
}

resource "vault_approle_auth_backend_role" "web" {
  backend        = vault_auth_backend.all["approle"].path
  role_name      = "web"
  token_policies = ["web"]
}

resource "vault_pki_secret_backend_root_cert" "root" {
  backend     = vault_mount.all["pki"].path
  type        = "internal"
  common_name = "lab.test"
  key_type    = "ec"
  key_bits    = 256
}

resource "vault_cert_auth_backend_role" "web" {
  backend              = vault_auth_backend.all["cert"].path
  name                 = "web"
  certificate          = vault_pki_secret_backend_root_cert.root.certificate
  allowed_common_names = ["web.example"]
}

resource "vault_token_auth_backend_role" "ci" {
  role_name        = "ci-role"
  allowed_policies = ["web"]
}

resource "vault_pki_secret_backend_role" "web" {
  backend         = vault_mount.all["pki"].path
  name            = "web"
  allowed_domains = ["lab.test"]
}

resource "vault_identity_entity" "alice" {
  name     = "alice"
  policies = ["web"]
}

resource "vault_kubernetes_auth_backend_role" "web" {
  backend                          = vault_auth_backend.all["kubernetes"].path
  role_name                        = "web"
  bound_service_account_names      = ["shop"]
  bound_service_account_namespaces = ["front"]
}

resource "vault_aws_secret_backend_role" "deploy" {
  backend         = vault_mount.all["aws"].path
  name            = "deploy"
  credential_type = "assumed_role"
  role_arns       = ["arn:aws:iam::123456789012:role/deploy"]
}

resource "vault_ldap_auth_backend_group" "devs" {
  backend   = vault_auth_backend.all["ldap"].path
  groupname = "devs"
  policies  = ["web"]
}

resource "vault_transit_secret_backend_key" "orders" {
  backend          = vault_mount.all["transit"].path
  name             = "orders"
  deletion_allowed = true
}

resource "vault_quota_rate_limit" "all" {
  name = "everything"
  rate = 5000
}

resource "vault_identity_oidc_key" "apps" {
  name = "apps"
}

resource "vault_kv_secret_backend_v2" "kv" {
  mount        = vault_mount.all["kv-v2"].path
  max_versions = 5
}

resource "vault_consul_secret_backend_role" "web" {
  backend         = vault_mount.all["consul"].path
  name            = "web"
  consul_policies = ["read-only"]
}
