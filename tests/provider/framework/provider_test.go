package main

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/acctest"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
)

// An ordinary acceptance test, which the end-to-end suite records and replays.
func TestAccServer_basic(t *testing.T) {
	resource.Test(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"acme": providerserver.NewProtocol6WithError(acme{}),
		},
		Steps: []resource.TestStep{{
			Config: `
				provider "acme" {
				  client_id     = "terraform"
				  client_secret = "fake-client-secret"
				}
				resource "acme_server" "web" {
				  name    = "` + acctest.RandomWithPrefix("tf-acc-test") + `"
				  size    = "small"
				  backups = false
				}`,
			Check: resource.TestCheckResourceAttr("acme_server.web", "backups", "false"),
		}},
	})
}
