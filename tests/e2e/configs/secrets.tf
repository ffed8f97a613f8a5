# Every way for a secret to enter a run. The test adds the resources that carry them to the APIs.
terraform {
  required_providers {
    acme   = { source = "example.com/test/acme", version = "5.0.0" }
    consul = { source = "hashicorp/consul" }
    vault  = { source = "hashicorp/vault" }
  }
}

provider "acme" {
  client_id     = "terraform"
  client_secret = "fake-client-secret"
}

provider "consul" {
  address = "http://consul.lab.test"
}

provider "vault" {
  address = "https://vault.lab.test:18200"
}

variable "from_environment" { sensitive = true }
variable "from_option" { sensitive = true }
variable "from_named_file" { sensitive = true }
variable "from_tfvars" { sensitive = true }
variable "from_auto_file" { sensitive = true }
variable "from_json_file" { sensitive = true }
variable "from_cli_args" { sensitive = true }
variable "in_finding" { sensitive = true }
variable "map" { sensitive = true }
variable "list" { sensitive = true }
variable "object" { sensitive = true }
variable "passing" { ephemeral = true }

variable "from_default" {
  sensitive = true
  default   = "§"
}

module "child" {
  source = "./child"
  inner  = "§"
}

# The provider misspells the description's name, so a finding shows this value.
resource "acme_server" "orders" {
  name        = "orders"
  size        = "small"
  description = "for ${var.in_finding}"
}

data "vault_generic_secret" "seeded" {
  path = "old/seeded"
}

ephemeral "vault_kv_secret_v2" "seeded" {
  mount = "secret"
  name  = "seeded"
}

resource "vault_kv_secret_v2" "copy" {
  mount                = "secret"
  name                 = "copy"
  data_json_wo         = jsonencode({ a = ephemeral.vault_kv_secret_v2.seeded.data.one, b = var.passing })
  data_json_wo_version = 1
}

# Consul makes up its secret, and the provider keeps it out of the state.
resource "consul_acl_token" "ci" {
  policies = ["global-management"]
}

# A raw body on the way out, and base64 on the way back.
resource "consul_keys" "raw" {
  key {
    path  = "shop/motto"
    value = "say ${sensitive("§")}"
  }
}

resource "vault_policy" "shown" {
  name   = "shown"
  policy = "# §\n"
}

output "policy" {
  value     = vault_policy.shown.policy
  sensitive = true
}
