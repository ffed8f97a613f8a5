terraform {
  required_providers {
    acme = {
      source  = "example.com/test/acme"
      version = "PROTOCOL.0.0"
    }
  }
}

provider "acme" {
  client_id     = "terraform"
  client_secret = "fake-client-secret"
}
