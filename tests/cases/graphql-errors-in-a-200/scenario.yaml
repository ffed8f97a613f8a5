title: A mutation fails inside a 200
calls:
  - request: POST https://api.test/graphql
    body: {query: "mutation { createTeam(name: $name) { id } }", variables: {name: ops}}
    response: {data: {createTeam: null}, errors: [{message: Name is taken}]}
findings: [{rule: api-error, severity: error}]
