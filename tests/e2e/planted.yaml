# The runs of the test provider (tests/provider), which planted.rs plays on both protocols.
#
# name      is the bug's name in $ACME_BUG, unless `correct` says that the provider has none
# remembers gives each step the recordings of those before it, as `.tfwire/` does
# steps     each has a `name` (plan, destroy, destroy-unrefreshed and import run that command; any other applies), and:
#   correct   runs the provider without its bug
#   config    the resources, if they differ from the step before
#   secret    a client secret in place of the right one
#   console   a call that someone makes before the step: method, path and body. {id} is the first resource's
#   ends      by protocol, Terraform's exit status and words in its output. A protocol without one skips the step
#   api       a path, and text that its answer must have after the step
#   findings  the errors and warnings that tfwire should give. A list means any of them, and `missed_on` is a protocol on which it does not
#   tolerated resources that may have any finding besides

- name: healthy
  correct: true
  summary: A whole life of every resource, with values that the API respells, converts and fills in.
  steps:
    - name: create
      config: |
        data "acme_image" "os" { name = "debian-12" }
        resource "acme_server" "web" {
          name        = "web"
          size        = "small"
          image_id    = data.acme_image.os.id
          description = "Shop front"
          memory_gb   = 2
          backups     = false
          labels      = { team = "shop", tier = "front" }
        }
        resource "acme_server" "db" {
          name   = "db"
          size   = var.size
          public = false
        }
        variable "size" { default = "medium" }
        resource "acme_queue" "orders" {
          name              = "Orders"
          description       = "New orders"
          retention_minutes = 90
          delay_seconds     = 5
          max_retries       = 0
          topics            = ["paid", "created"]
          policy            = "{ \"send\": [\"shop\"], \"anonymous\": false }"
        }
        resource "acme_queue" "bare" {
          name = "bare"
        }
        resource "acme_member" "ada" {
          email = "ada@example.com"
          role  = "editor"
        }
      ends: { 5: [0, '5 added'], 6: [0, '5 added'] }
    - name: plan
      ends: { 5: [0, No changes.], 6: [0, No changes.] }
    - name: update
      config: |
        data "acme_image" "os" { name = "debian-12" }
        resource "acme_server" "web" {
          name      = "web"
          size      = "large"
          image_id  = data.acme_image.os.id
          memory_gb = 8
          backups   = true
          labels    = { team = "shop" }
        }
        resource "acme_server" "db" {
          name   = "db"
          size   = var.size
          public = false
        }
        variable "size" { default = "medium" }
        resource "acme_queue" "orders" {
          name              = "Orders"
          description       = "Paid orders"
          retention_minutes = 120
          delay_seconds     = 5
          max_retries       = 0
          topics            = ["paid", "created"]
          policy            = "{ \"send\": [\"shop\"], \"anonymous\": false }"
        }
        resource "acme_queue" "bare" {
          name = "bare"
        }
        resource "acme_member" "ada" {
          email = "ada@example.com"
          role  = "admin"
        }
      ends: { 5: [0, '1 added, 2 changed, 1 destroyed'], 6: [0, '1 added, 2 changed, 1 destroyed'] }
    - name: destroy
      ends: { 5: [0, '5 destroyed'], 6: [0, '5 destroyed'] }

# Bugs in a create

- name: omitempty
  summary: A false is left out, and the API would have honoured it.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name    = "web"
          size    = "small"
          backups = false
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .backups'] }
      findings:
        - { rule: dropped-value, resource: acme_server.web, field: backups, blame: provider }
    - name: plan
      ends: { 5: [2, 'backups = true -> false'] }
      tolerated: [acme_server.web]

- name: omitempty-ignored
  summary: A false is left out, and the API would have ignored it anyway.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name     = "web"
          size     = "small"
          firewall = false
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .firewall'] }
      findings:
        - { rule: dropped-value, resource: acme_server.web, field: firewall, blame: provider }
    - name: plan
      ends: { 5: [2, 'firewall = true -> false'] }
      tolerated: [acme_server.web]

- name: get-ok
  summary: A zero is taken for an attribute that is not set.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          max_retries = 0
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .max_retries'] }
      findings:
        - { rule: dropped-value, resource: acme_queue.orders, field: max_retries, blame: provider }
    - name: plan
      ends: { 5: [2, 'max_retries = 3 -> 0'] }
      tolerated: [acme_queue.orders]

- name: misspelled-tag
  summary: A field is sent under a mistyped name.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name        = "web"
          size        = "small"
          description = "Shop front"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .description'] }
      findings:
        - { rule: misspelled-field, resource: acme_server.web, field: description, blame: provider }
    - name: plan
      ends: { 5: [2, '+ description = "Shop front"'] }
      tolerated: [acme_server.web]

- name: camel-case-tag
  summary: A field is sent in camel case to an API of snake case.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          max_retries = 7
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .max_retries'] }
      findings:
        - { rule: misspelled-field, resource: acme_queue.orders, field: max_retries, blame: provider }
    - name: plan
      ends: { 5: [2, 'max_retries = 3 -> 7'] }
      tolerated: [acme_queue.orders]

- name: swapped-fields
  summary: Two numbers are sent in the place of each other.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name               = "orders"
          delay_seconds      = 15
          visibility_seconds = 120
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .delay_seconds'] }
      findings:
        - { rule: altered-value, resource: acme_queue.orders, blame: provider }
    - name: plan
      ends: { 5: [2, 'delay_seconds = 120 -> 15'] }
      tolerated: [acme_queue.orders]

- name: wrong-unit
  summary: Minutes are sent as if they were seconds.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name              = "orders"
          retention_minutes = 120
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .retention_minutes'] }
      findings:
        - { rule: altered-value, resource: acme_queue.orders, field: retention_minutes, blame: provider }
    - name: plan
      ends: { 5: [2, 'retention_minutes = 2 -> 120'] }
      tolerated: [acme_queue.orders]

- name: quoted-twice
  summary: A text is quoted before it is encoded.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "New orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .description'] }
      findings:
        - { rule: altered-value, resource: acme_queue.orders, field: description, blame: provider }
    - name: plan
      ends: { 5: [2, '-> "New orders"'] }
      tolerated: [acme_queue.orders]

- name: last-item-only
  summary: Only one item of a set is sent.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name   = "orders"
          topics = ["created", "paid", "shipped"]
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .topics'] }
      findings:
        - { rule: [dropped-value, altered-value], resource: acme_queue.orders, field: topics, blame: provider }
    - name: plan
      ends: { 5: [2, '~ topics = ['] }
      tolerated: [acme_queue.orders]

- name: zero-for-unset
  summary: A flag that is not set is sent as false, which overrides the default of the API.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name = "web"
          size = "small"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
      api: ['/v1/servers/{id}', '"backups":false']
      findings:
        - { rule: unrequested-value, resource: acme_server.web, field: backups, blame: provider }

- name: number-as-string
  summary: A number is sent as a string, and refused.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name      = "web"
          size      = "small"
          memory_gb = 2
        }
      ends: { 5: [1, memory_mb must be of type int], 6: [1, memory_mb must be of type int] }
      findings:
        - { rule: [api-error, wrong-type], resource: acme_server.web, field: memory_gb, blame: provider }

- name: wrong-id
  summary: The id of the job is stored as that of the server.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name = "web"
          size = "small"
        }
      ends: { 5: [1, GET /v1/servers/job-], 6: [1, GET /v1/servers/job-] }
      findings:
        - { rule: [read-after-write, misread-value], resource: acme_server.web, blame: provider }

- name: wrong-status
  summary: A 201 is taken for a failure, which leaves an orphan.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      ends: { 5: [1, unexpected status 201], 6: [1, unexpected status 201] }
      api: [/v1/queues, '"name":"orders"']
      findings:
        - { rule: rejected-success, resource: acme_queue.orders, blame: provider, says: que- }

- name: wrong-waiter
  summary: The provider waits for "active", and the API says "running".
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name     = "web"
          size     = "small"
          timeouts { create = "2s" }
        }
      ends: { 5: [1, timeout while waiting], 6: [1, deadline exceeded] }
      findings:
        - { rule: stuck-polling, resource: acme_server.web, blame: provider, says: running }

- name: nil-panic
  summary: A null in an answer is dereferenced.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name   = "web"
          size   = "small"
          public = false
        }
      ends: { 5: [1, nil pointer dereference], 6: [1, nil pointer dereference] }
      findings:
        - { rule: provider-crash, resource: acme_server.web, blame: provider, says: public_ip }

- name: rejects-unknown
  summary: A validator refuses a value that is not known yet.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
        resource "acme_server" "web" {
          name = "web"
          size = acme_queue.orders.revision > 1 ? "large" : "small"
        }
      ends: { 5: [1, Invalid size], 6: [1, Invalid size] }
      findings:
        - { rule: rejected-unknown, resource: acme_server, field: size, blame: provider }

- name: no-retry-on-404
  summary: The read after a create is not retried, and the API is eventually consistent.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      ends: { 5: [1, unexpected status 404], 6: [1, unexpected status 404] }
      findings:
        - { rule: read-after-write, resource: acme_queue.orders, blame: [provider, api] }

- name: no-retry-on-429
  summary: A call that was rate limited is not retried.
  steps:
    - name: create
      config: |
        resource "acme_member" "ada" {
          email = "ada@example.com"
          role  = "editor"
        }
      ends: { 5: [1, unexpected status 429], 6: [1, unexpected status 429] }
      findings:
        - { rule: throttled, blame: provider }

# Bugs in an update

- name: missing-has-change
  summary: A changed attribute is left out of the patch.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name = "web"
          size = "small"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_server" "web" {
          name = "web"
          size = "large"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .size'] }
      findings:
        - { rule: dropped-value, resource: acme_server.web, field: size, blame: provider }
    - name: plan
      ends: { 5: [2, 'size = "small" -> "large"'] }
      tolerated: [acme_server.web]

- name: never-cleared
  summary: A removed attribute is left out of the patch.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name        = "web"
          size        = "small"
          description = "Shop front"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_server" "web" {
          name = "web"
          size = "small"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .description'] }
      findings:
        - { rule: uncleared-value, resource: acme_server.web, field: description, blame: provider }
    - name: plan
      ends: { 5: [2, 'description = "Shop front" -> null'] }
      tolerated: [acme_server.web]

- name: ignored-error
  summary: The refusal of an update is swallowed.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_queue" "orders" {
          name          = "orders"
          delay_seconds = 3600
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .delay_seconds'] }
      findings:
        - { rule: api-error, resource: acme_queue.orders, field: delay_seconds, blame: provider }
    - name: plan
      ends: { 5: [2, 'delay_seconds = 0 -> 3600'] }
      tolerated: [acme_queue.orders]

- name: clobber
  summary: An update wipes a field that was set in the console.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "New orders"
        }
      console: [PUT, '/v1/queues/{id}', '{"name":"orders","alert_email":"ops@example.com"}']
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
      api: ['/v1/queues/{id}', '"alert_email":""']
      findings:
        - { rule: clobbered-value, resource: acme_queue.orders, field: alert_email, blame: provider }

- name: answer-sent-back
  summary: An update sends back a field that only the server may set.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "New orders"
        }
      ends: { 5: [1, created_at is read-only], 6: [1, created_at is read-only] }
      findings:
        - { rule: [api-error, read-only-field], resource: acme_queue.orders, field: created_at, blame: provider }

- name: stale-computed
  summary: The plan promises that a computed attribute will stay, and the update changes it.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "New orders"
        }
        resource "terraform_data" "release" {
          input = "${acme_queue.orders.description} ${acme_queue.orders.revision}"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "Paid orders"
        }
        resource "terraform_data" "release" {
          input = "${acme_queue.orders.description} ${acme_queue.orders.revision}"
        }
      ends: { 5: [1, inconsistent final plan], 6: [1, 'unexpected new value: .revision'] }
      findings:
        # On protocol 5 no provider call fails: Terraform refuses the later plan of `terraform_data`, which it has built in.
        - { resource: acme_queue.orders, field: revision, blame: provider, missed_on: 5 }

# Bugs in a read

- name: missing-set
  summary: An attribute is never read back, so a change in the console goes unseen.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name        = "web"
          size        = "small"
          description = "Shop front"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      console: [PATCH, '/v1/servers/{id}', '{"description":"Do not touch"}']
      ends: { 5: [0, No changes.], 6: [0, No changes.] }
      findings:
        - { rule: misread-value, resource: acme_server.web, field: description, blame: provider }

- name: read-wrong-unit
  summary: Megabytes are stored as gigabytes.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name      = "web"
          size      = "small"
          memory_gb = 2
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .memory_gb'] }
      findings:
        - { rule: misread-value, resource: acme_server.web, field: memory_gb, blame: provider }
    - name: plan
      ends: { 5: [2, 'memory_gb = 2048 -> 2'] }
      findings:
        - { rule: misread-value, resource: acme_server.web, field: memory_gb, blame: provider }

- name: wrong-response-tag
  summary: A field of the answer is never decoded, and is stored as zero.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name               = "orders"
          visibility_seconds = 120
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .visibility_seconds'] }
      findings:
        - { rule: misread-value, resource: acme_queue.orders, field: visibility_seconds, blame: provider }
    - name: plan
      ends: { 5: [2, 'visibility_seconds = 0 -> 120'] }
      findings:
        - { rule: misread-value, resource: acme_queue.orders, field: visibility_seconds, blame: provider }

- name: first-page-only
  summary: Only the first page of a list is searched.
  steps:
    - name: create
      config: |
        resource "acme_member" "ada" {
          email = "ada@example.com"
          role  = "editor"
        }
      ends: { 5: [1, 'Root object was present, but now absent'] }
      findings:
        - { rule: unread-page, resource: acme_member.ada, blame: provider }
    - name: apply
      ends: { 6: [0, 'Apply complete!'] }
    - name: plan
      ends: { 6: [2, acme_member.ada will be created] }
      findings:
        - { rule: unread-page, resource: acme_member.ada, blame: provider }

- name: gone-is-an-error
  summary: A refresh fails on an object that was deleted in the console.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      console: [DELETE, '/v1/queues/{id}', '']
      ends: { 5: [1, unexpected status 404], 6: [1, unexpected status 404] }
      findings:
        - { rule: [api-error, outside-change], resource: acme_queue.orders, blame: provider }

- name: case-sensitive
  summary: The API lowers the case of a name, and the provider sees a change.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "Orders"
        }
      ends: { 5: [0, 'Apply complete!'] }
      tolerated: [acme_queue.orders]
    - name: plan
      ends: { 5: [2, '"orders" -> "Orders" # forces replacement'] }
      findings:
        - { rule: normalized-value, resource: acme_queue.orders, field: name, blame: provider }
    - name: apply
      ends: { 6: [1, 'unexpected new value: .name'] }
      findings:
        - { rule: normalized-value, resource: acme_queue.orders, field: name, blame: provider }

- name: json-as-text
  summary: The API reformats a JSON text, and the provider sees a change.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name   = "orders"
          policy = "{ \"send\": [\"shop\"], \"anonymous\": false }"
        }
      ends: { 5: [0, 'Apply complete!'] }
      tolerated: [acme_queue.orders]
    - name: plan
      ends: { 5: [2, whitespace changes] }
      findings:
        - { rule: normalized-value, resource: acme_queue.orders, field: policy, blame: provider }
    - name: apply
      ends: { 6: [1, 'unexpected new value: .policy'] }
      findings:
        - { rule: normalized-value, resource: acme_queue.orders, field: policy, blame: provider }

# Trouble with a correct provider

- name: gone-stays
  summary: A refresh keeps an object that is gone.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      console: [DELETE, /v1/aliases/www, '']
      ends: { 5: [0, 'No changes.'], 6: [0, 'No changes.'] }
      findings:
        - { rule: outside-change, resource: acme_alias.www, blame: provider }

- name: gone-fails-delete
  summary: A delete fails because the object is gone.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: destroy-unrefreshed
      console: [DELETE, /v1/aliases/www, '']
      ends: { 5: [1, 'unexpected status 404'], 6: [1, 'unexpected status 404'] }
      findings:
        - { rule: api-error, resource: acme_alias.www, blame: provider }

- name: no-update
  summary: A change is planned as an update, and there is none.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "blog.example.com"
        }
      ends: { 5: [1, 'cannot be updated'], 6: [1, 'cannot be updated'] }
      findings:
        - { rule: never-sent, resource: acme_alias.www, blame: provider, field: target }

- name: rename-in-place
  summary: A new name is planned as an update, though it is a part of the URL.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "storefront"
          target = "shop.example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_alias" "www" {
          name   = "shopfront"
          target = "shop.example.com"
        }
      api: [/v1/aliases/storefront, shop.example.com]
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
      findings:
        - { rule: uncleared-value, resource: acme_alias.www, blame: provider, field: name }

- name: kept-after-failure
  summary: A refused update stores a value that no read puts right.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          secret = "fake-long-phrase"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          secret = "fake-short"
        }
      ends: { 5: [1, 'is too short'], 6: [1, 'is too short'] }
      findings:
        - { rule: api-error, resource: acme_alias.www, blame: config }
        - { rule: misread-value, resource: acme_alias.www, blame: provider, field: secret }

- name: broken-upgrade
  summary: A new version cannot read the state of the old one.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      correct: true
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      ends: { 5: [1, no port in], 6: [1, Unable to Upgrade Resource State] }
      findings:
        - { rule: never-sent, resource: acme_alias.www, blame: provider, says: the upgrade of the state }

- name: import-id-unused
  summary: The read goes by an attribute that an import has not set.
  steps:
    - name: import
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      console: [PUT, /v1/aliases/www, '{"target":"shop.example.com"}']
      ends: { 5: [1, 'Cannot import non-existent'], 6: [1, 'Cannot import non-existent'] }
      findings:
        - { rule: api-error, resource: acme_alias.www, blame: provider }

- name: suppressed-diff
  summary: Once a number is 0, no other reaches the plan.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          ttl    = 0
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          ttl    = 60
        }
      ends: { 5: [0, 'No changes.'], 6: [0, 'No changes.'] }
      findings:
        - { rule: dropped-value, resource: acme_alias.www, blame: provider, field: ttl }

- name: not-computed
  remembers: true
  summary: The API fills in a value that the schema does not leave to it.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      tolerated: [acme_alias.www]
      ends: { 5: [0, 'Apply complete!'], 6: [1, inconsistent result] }
    - name: plan
      ends: { 5: [2, 1 to change] }
      findings:
        - { rule: perpetual-diff, resource: acme_alias.www, blame: provider, field: ttl }

- name: wipes-sibling
  remembers: true
  summary: An update wipes what another resource manages.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
        resource "acme_alias_owner" "www" {
          alias = acme_alias.www.name
          owner = "ops@example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "blog.example.com"
        }
        resource "acme_alias_owner" "www" {
          alias = acme_alias.www.name
          owner = "ops@example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, inconsistent result] }
      findings:
        - { rule: clobbered-value, resource: acme_alias.www, blame: provider, field: owner, says: acme_alias_owner.www }
    - name: plan
      ends: { 5: [2, 'must be replaced'], 6: [2, 'must be replaced'] }
      findings:
        - { rule: clobbered-value, resource: acme_alias_owner.www, blame: provider, says: acme_alias.www }

- name: unescaped-name
  needs_plain_text: true
  summary: A name goes into the URL as it is.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www#2"
          target = "shop.example.com"
        }
      ends: { 5: [1, 'unexpected status 400'], 6: [1, 'unexpected status 400'] }
      findings:
        - { rule: api-error, resource: acme_alias.www, blame: provider, field: name }

- name: read-without-query
  summary: The read lacks a query parameter that the write had.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          zone   = "north"
        }
      ends: { 5: [1, 'unexpected status 404'], 6: [1, 'unexpected status 404'] }
      findings:
        - { rule: read-after-write, resource: acme_alias.www, blame: provider, says: zone }

- name: wrong-go-type
  summary: A number of the answer is decoded into a string.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      ends: { 5: [1, 'cannot unmarshal'], 6: [1, 'cannot unmarshal'] }
      findings:
        - { rule: [unexplained-failure, rejected-success], resource: acme_alias.www, blame: provider, field: ttl }

- name: first-match
  summary: A data source takes the first object of a list.
  steps:
    - name: create
      config: |
        data "acme_image" "os" { name = "centos-6" }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
      findings:
        - { rule: misread-value, resource: data.acme_image.os, blame: provider, field: name }

- name: missed-match
  summary: A data source compares its argument with the wrong field.
  steps:
    - name: create
      config: |
        data "acme_image" "os" { name = "centos-6" }
      ends: { 5: [1, 'not found'], 6: [1, 'not found'] }
      findings:
        - { rule: unexplained-failure, resource: data.acme_image.os, blame: provider }

- name: filter-not-sent
  summary: A data source does not send its filter.
  steps:
    - name: create
      config: |
        data "acme_zones" "some" { only = "south" }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
      findings:
        - { rule: dropped-value, resource: data.acme_zones.some, blame: provider, field: only }

- name: healthy-aliases
  correct: true
  remembers: true
  summary: A remembered run with a sibling, an edit and a change in the console.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          ttl    = 0
        }
        resource "acme_alias_owner" "www" {
          alias = acme_alias.www.name
          owner = "ops@example.com"
        }
        data "acme_zones" "some" { only = "south" }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          ttl    = 60
        }
        resource "acme_alias_owner" "www" {
          alias = acme_alias.www.name
          owner = "ops@example.com"
        }
        data "acme_zones" "some" { only = "south" }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          ttl    = 90
        }
        resource "acme_alias_owner" "www" {
          alias = acme_alias.www.name
          owner = "ops@example.com"
        }
        data "acme_zones" "some" { only = "south" }
      ends: { 5: [2, '1 to change'], 6: [2, '1 to change'] }
    - name: plan
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
          ttl    = 60
        }
        resource "acme_alias_owner" "www" {
          alias = acme_alias.www.name
          owner = "ops@example.com"
        }
        data "acme_zones" "some" { only = "south" }
      console: [PUT, /v1/aliases/www, '{"target":"shop.example.com","ttl":5,"owner":"ops@example.com"}']
      ends: { 5: [2, '1 to change'], 6: [2, '1 to change'] }
      findings:
        - { rule: outside-change, resource: acme_alias.www, field: ttl, blame: unknown }

- name: healthy-delete-of-what-is-gone
  correct: true
  summary: A delete takes "not found" for success.
  steps:
    - name: create
      config: |
        resource "acme_alias" "www" {
          name   = "www#2"
          zone   = "north"
          target = "shop.example.com"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: destroy-unrefreshed
      console: [DELETE, '/v1/aliases/www%232?zone=north', '']
      ends: { 5: [0, 'Destroy complete!'], 6: [0, 'Destroy complete!'] }

- name: api-ignores-value
  correct: true
  summary: The API accepts a false and stores a true.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name     = "web"
          size     = "small"
          firewall = false
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, 'unexpected new value: .firewall'] }
      findings:
        - { rule: ignored-value, resource: acme_server.web, field: firewall, blame: api }
    - name: plan
      ends: { 5: [2, 'firewall = true -> false'] }
      tolerated: [acme_server.web]

- name: changed-in-console
  correct: true
  summary: Someone changed the server, and the plan undoes that.
  steps:
    - name: create
      config: |
        resource "acme_server" "web" {
          name = "web"
          size = "small"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      console: [PATCH, '/v1/servers/{id}', '{"size":"large"}']
      ends: { 5: [2, 'size = "large" -> "small"'], 6: [2, 'size = "large" -> "small"'] }
      findings:
        - { rule: outside-change, resource: acme_server.web, field: size, blame: unknown }

- name: value-refused
  correct: true
  summary: The configuration has a number that is too large.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name          = "orders"
          delay_seconds = 3600
        }
      ends: { 5: [1, must be at most 900], 6: [1, must be at most 900] }
      findings:
        - { rule: api-error, resource: acme_queue.orders, field: delay_seconds, blame: config }

- name: scope-missing
  correct: true
  summary: The token may not invite an owner.
  steps:
    - name: create
      config: |
        resource "acme_member" "ada" {
          email = "ada@example.com"
          role  = "owner"
        }
      ends: { 5: [1, unexpected status 403], 6: [1, unexpected status 403] }
      findings:
        - { rule: api-error, resource: acme_member.ada, blame: config, says: 'members:admin' }

- name: wrong-secret
  correct: true
  summary: The login is refused.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name = "orders"
        }
      secret: fake-expired-secret
      ends: { 5: [1, invalid_client], 6: [1, invalid_client] }
      findings:
        - { rule: api-error, blame: config }

- name: job-fails
  correct: true
  summary: The job that creates the server ends in an internal error.
  steps:
    - name: create
      config: |
        data "acme_image" "os" { name = "centos-6" }
        resource "acme_server" "web" {
          name     = "web"
          size     = "small"
          image_id = data.acme_image.os.id
        }
      ends: { 5: [1, could not attach the boot volume], 6: [1, could not attach the boot volume] }
      findings:
        - { rule: api-error, resource: acme_server.web, blame: api }

- name: never-boots
  correct: true
  summary: The server stays "starting".
  steps:
    - name: create
      config: |
        data "acme_image" "os" { name = "windows-2022" }
        resource "acme_server" "web" {
          name     = "web"
          size     = "small"
          image_id = data.acme_image.os.id
          timeouts { create = "2s" }
        }
      ends: { 5: [1, timeout while waiting], 6: [1, deadline exceeded] }
      findings:
        - { rule: stuck-polling, resource: acme_server.web, blame: api, says: starting }

- name: no-lock
  summary: Two resources read one list at the same time, and each writes it back with only its own item added.
  steps:
    - name: create
      correct: true
      config: |
        resource "acme_allowed_host" "a" { host = "a.example.com" }
        resource "acme_allowed_host" "b" { host = "b.example.com" }
      ends: { 5: [0, '2 added'], 6: [0, '2 added'] }
    - name: update
      config: |
        resource "acme_allowed_host" "a" { host = "a.example.com" }
        resource "acme_allowed_host" "b" { host = "b.example.com" }
        resource "acme_allowed_host" "more" {
          count = 2
          host  = "${count.index}.example.com"
        }
      ends: { 5: [1, inconsistent result], 6: [0, '2 added'] }
      findings:
        - { rule: clobbered-value, resource: acme_allowed_host, blame: provider, field: host, says: at the same time }

- name: ignored-404
  summary: An update goes to the name in place of the id, and takes "not found" for nothing to do.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "New orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_queue" "orders" {
          name        = "orders"
          description = "Paid orders"
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, inconsistent result] }
      findings:
        - { rule: api-error, resource: acme_queue.orders, blame: provider }

- name: items-only-added
  summary: An update adds the new items of a set, and keeps those that were removed.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" {
          name   = "orders"
          topics = ["paid", "created"]
        }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: update
      config: |
        resource "acme_queue" "orders" {
          name   = "orders"
          topics = ["paid", "shipped"]
        }
      ends: { 5: [0, 'Apply complete!'], 6: [1, inconsistent result] }
      findings:
        - { rule: uncleared-value, resource: acme_queue.orders, blame: provider, field: topics }

- name: wrong-shape
  summary: One object is sent as a list.
  steps:
    - name: create
      config: |
        resource "acme_member" "ada" {
          email = "ada@example.com"
          role  = "editor"
        }
      ends: { 5: [1, 'cannot unmarshal'], 6: [1, 'cannot unmarshal'] }
      findings:
        - { rule: api-error, resource: acme_member.ada, blame: provider }

- name: always-recomputed
  remembers: true
  summary: Every plan computes an attribute anew.
  steps:
    - name: create
      config: |
        resource "acme_queue" "orders" { name = "orders" }
      ends: { 5: [0, 'Apply complete!'], 6: [0, 'Apply complete!'] }
    - name: plan
      ends: { 5: [2, 1 to change], 6: [2, 1 to change] }
      findings:
        - { rule: perpetual-diff, resource: acme_queue.orders, blame: provider, field: revision }

- name: import-lacks-name
  summary: The read does not store an attribute that forces a replacement, so an import replaces the object.
  steps:
    - name: plan
      config: |
        import {
          to = acme_alias.www
          id = "www"
        }
        resource "acme_alias" "www" {
          name   = "www"
          target = "shop.example.com"
        }
      console: [PUT, /v1/aliases/www, '{"target":"shop.example.com"}']
      ends: { 5: [2, must be replaced], 6: [2, must be replaced] }
      findings:
        - { rule: misread-value, resource: acme_alias.www, blame: provider, field: name }

- name: respelled-plan
  summary: The plan has a configured value in another spelling.
  steps:
    - name: plan
      config: |
        resource "acme_alias" "www" {
          name   = "www"
          target = "Shop.example.com"
        }
      ends: { 6: [1, invalid plan] }
      findings:
        - { rule: unexplained-failure, resource: acme_alias, blame: provider, field: target }
