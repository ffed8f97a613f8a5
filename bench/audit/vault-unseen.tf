# The vault types that were kept back while the audit's rules were fitted.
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
  for_each = toset(["aws", "azure", "gcp", "jwt", "kubernetes", "ldap"])
  type     = each.key
}

resource "vault_mount" "all" {
  for_each = toset(["database", "kubernetes", "nomad", "pki", "rabbitmq", "ssh"])
  path     = "${each.key}-engine"
  type     = each.key
}

resource "vault_jwt_auth_backend_role" "web" {
  backend         = vault_auth_backend.all["jwt"].path
  role_name       = "web"
  role_type       = "jwt"
  user_claim      = "sub"
  bound_audiences = ["shop"]
}

resource "vault_ssh_secret_backend_role" "ops" {
  backend                 = vault_mount.all["ssh"].path
  name                    = "ops"
  key_type                = "ca"
  allow_user_certificates = true
}

resource "vault_identity_group" "devs" {
  name     = "devs"
  policies = ["web"]
}

resource "vault_aws_auth_backend_role" "web" {
  backend                  = vault_auth_backend.all["aws"].path
  role                     = "web"
  auth_type                = "iam"
  bound_iam_principal_arns = ["arn:aws:iam::123456789012:role/web"]
  resolve_aws_unique_ids   = false
}

resource "vault_azure_auth_backend_role" "web" {
  backend                = vault_auth_backend.all["azure"].path
  role                   = "web"
  bound_subscription_ids = ["11111111-2222-3333-4444-555555555555"]
}

resource "vault_gcp_auth_backend_role" "web" {
  backend        = vault_auth_backend.all["gcp"].path
  role           = "web"
  type           = "gce"
  bound_projects = ["shop"]
}

resource "vault_ldap_auth_backend_user" "ada" {
  backend  = vault_auth_backend.all["ldap"].path
  username = "ada"
  policies = ["web"]
}

resource "vault_kubernetes_auth_backend_config" "main" {
  backend              = vault_auth_backend.all["kubernetes"].path
  kubernetes_host      = "https://k8s.lab.test"
  disable_local_ca_jwt = true
}

resource "vault_pki_secret_backend_config_urls" "main" {
  backend              = vault_mount.all["pki"].path
  issuing_certificates = ["https://pki.lab.test/ca"]
}

resource "vault_pki_secret_backend_crl_config" "main" {
  backend = vault_mount.all["pki"].path
  expiry  = "48h"
}

resource "vault_identity_oidc_client" "shop" {
  name          = "shop"
  redirect_uris = ["https://shop.lab.test/callback"]
}

resource "vault_identity_oidc_scope" "groups" {
  name        = "groups"
  description = "The user's groups"
}

resource "vault_database_secret_backend_role" "app" {
  backend             = vault_mount.all["database"].path
  name                = "app"
  db_name             = "orders"
  creation_statements = ["CREATE ROLE x"]
}

resource "vault_kubernetes_secret_backend_role" "app" {
  backend                       = vault_mount.all["kubernetes"].path
  name                          = "app"
  allowed_kubernetes_namespaces = ["front"]
  service_account_name          = "shop"
}

resource "vault_nomad_secret_role" "app" {
  backend  = vault_mount.all["nomad"].path
  role     = "app"
  type     = "client"
  policies = ["read-only"]
}

resource "vault_rabbitmq_secret_backend_role" "app" {
  backend = vault_mount.all["rabbitmq"].path
  name    = "app"
  tags    = "management"
}
