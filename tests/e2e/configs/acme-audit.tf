data "acme_image" "os" { name = "windows-2022" }
data "acme_zones" "some" { only = "south" }

resource "acme_server" "web" {
  name        = "web"
  size        = "small"
  description = "Shop front"
  memory_gb   = 2
  labels      = { team = "shop" }
}

resource "acme_server" "db" {
  name   = "db"
  size   = "medium"
  public = false
}

resource "acme_queue" "orders" {
  name          = "Orders"
  description   = "New orders"
  delay_seconds = 5
  policy        = "{ \"send\": [\"shop\"], \"anonymous\": false }"
}

resource "acme_member" "ada" {
  email = "ada@example.com"
  role  = "editor"
}

resource "acme_alias" "www" {
  name   = "storefront"
  target = "shop.example.com"
}

resource "acme_alias_owner" "www" {
  alias = acme_alias.www.name
  owner = "ops@example.com"
}

resource "acme_alias" "old" {
  name   = "outlet"
  target = "outlet.example.com"
  ttl    = 60
}

output "queue" { value = acme_queue.orders.id }
