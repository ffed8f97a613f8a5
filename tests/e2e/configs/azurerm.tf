terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm" }
  }
}

provider "azurerm" {
  features {}
  subscription_id                 = "3f9c1b7e-52aa-4d06-9be1-7c40d2e8a615"
  tenant_id                       = "00000000-0000-0000-0000-00000000000a"
  client_id                       = "00000000-0000-0000-0000-00000000000b"
  client_secret                   = "not-a-real-secret"
  use_cli                         = false
  use_msi                         = false
  resource_provider_registrations = "none"
}

resource "azurerm_public_ip" "web" {
  count               = 3
  name                = "web-${count.index}"
  resource_group_name = "orchard"
  location            = "westeurope"
  allocation_method   = "Static"
  tags                = { team = "ops" }
}

resource "azurerm_public_ip" "refused" {
  name                    = "refused"
  resource_group_name     = "orchard"
  location                = "westeurope"
  allocation_method       = "Static"
  idle_timeout_in_minutes = 30
}
