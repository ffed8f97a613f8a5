title: An update's own answer still has the removed field, and the last read does not
resources:
  - {address: acme_topic.events, prior: {id: t-3301, name: events, fallback: events-dlq}, configured: {name: events}, defaults: {id: t-3301}, state: {id: t-3301, name: events}}
calls:
  - {request: "PUT https://api.test/topics/t-3301", body: {name: events}, status: 202, response: {id: t-3301, name: events, fallback: events-dlq}}
  - {request: "GET https://api.test/topics/t-3301", response: {id: t-3301, name: events}}
