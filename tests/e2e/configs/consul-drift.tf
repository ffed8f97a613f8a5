terraform {
  required_providers {
    consul = { source = "hashicorp/consul" }
  }
}

provider "consul" {
  address = "http://consul.lab.test"
}

resource "consul_keys" "mode" {
  key {
    path  = "shop/mode"
    value = "fast"
  }
}

resource "consul_key_prefix" "billing" {
  path_prefix = "billing/"
  subkeys     = { currency = "eur" }
}

resource "consul_keys" "billing" {
  key {
    path  = "billing/retries"
    value = "three"
  }
  depends_on = [consul_key_prefix.billing]
}

resource "consul_node" "gone" {
  name    = "gone"
  address = "192.0.2.20"
}

resource "consul_config_entry" "web" {
  kind        = "service-defaults"
  name        = "web"
  config_json = jsonencode({ Protocol = "HTTP" })
}

resource "consul_node" "search" {
  name    = "search"
  address = "192.0.2.21"
}

resource "consul_service" "search" {
  name = "search"
  node = consul_node.search.name
  port = 9200
  meta = { build = uuid() }
}
