terraform {
  required_providers {
    consul = { source = "hashicorp/consul" }
  }
}

provider "consul" {
  address = "http://consul.lab.test"
}

variable "updated" {
  default = false
}

resource "consul_node" "bare" {
  name    = "bare"
  address = "192.0.2.10"
}

resource "consul_node" "search" {
  name    = "search"
  address = "192.0.2.11"
  meta    = { rack = var.updated ? "b2" : "a1" }
}

resource "consul_service" "search" {
  name = "search"
  node = consul_node.search.name
  port = var.updated ? 9201 : 9200
  tags = var.updated ? ["primary"] : ["primary", "canary"]
  meta = { version = "8" }
}

resource "consul_keys" "shop" {
  key {
    path   = "shop/currency"
    value  = var.updated ? "GBP" : "EUR"
    delete = true
  }
}

resource "consul_key_prefix" "database" {
  path_prefix = "database/"
  subkeys     = var.updated ? { host = "db2.lab.test" } : { host = "db.lab.test", pool = "20" }
}

resource "consul_config_entry" "search" {
  kind        = "service-defaults"
  name        = "search"
  config_json = jsonencode({ Protocol = var.updated ? "grpc" : "http", Expose = {}, MeshGateway = {} })
}

resource "consul_intention" "shop_to_search" {
  source_name      = "shop"
  destination_name = "search"
  action           = var.updated ? "deny" : "allow"
}
