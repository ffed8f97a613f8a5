# What a provider's acceptance tests do: create, plan, update, lose an object, destroy.
set -e
console() {
  curl -sSf --oauth2-bearer fake-console-token -X "$1" --data-raw "$3" "https://api.acme.test$2"
}
terraform apply -auto-approve
terraform plan -detailed-exitcode
console PUT "/v1/queues/$(terraform output -raw queue)" '{"name": "orders", "description": "New orders",
  "delay_seconds": 5, "policy": {"send": ["shop"], "anonymous": false}, "alert_email": "ops@example.com"}'
sed -i -e '/New orders/d' -e 's/shop.example.com/blog.example.com/' main.tf
terraform apply -auto-approve
console DELETE /v1/aliases/outlet ''
terraform plan
terraform destroy -auto-approve -refresh=false
