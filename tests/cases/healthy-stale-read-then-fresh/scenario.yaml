title: The first read after an update is stale, and a conflict is waited out
resources:
  - {address: acme_db.main, prior: {id: db-100, name: main, size: 10}, configured: {name: main, size: 20}, defaults: {id: db-100}, state: {id: db-100, name: main, size: 20}}
calls:
  - {request: "PATCH https://api.test/dbs/db-100", body: {size: 20}, status: 409, response: {message: Another operation is in progress}}
  - {request: "PATCH https://api.test/dbs/db-100", body: {size: 20}, status: 202, response: {id: db-100, name: main, size: 10, status: resizing}}
  - {request: "GET https://api.test/dbs/db-100", response: {id: db-100, name: main, size: 10, status: resizing}}
  - {request: "GET https://api.test/dbs/db-100", response: {id: db-100, name: main, size: 20, status: ready}}
