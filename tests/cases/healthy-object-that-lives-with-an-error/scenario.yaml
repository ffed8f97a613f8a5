title: An object has advice under `errors` in every answer, and a part of it may not be read
calls:
  - request: POST https://api.example.com/pipelines
    body: {name: edge}
    response: &pipeline {id: p-100, name: edge, errors: [{code: no_head, message: The first stage is missing}]}
  - request: GET https://api.example.com/pipelines/p-100
    response: *pipeline
  - &denied
    request: GET https://api.example.com/snapshots/s-200
    status: 403
    response: {message: insufficient permissions}
  - request: GET https://api.example.com/pipelines/p-100
    response: *pipeline
  - *denied
  - request: DELETE https://api.example.com/pipelines/p-100
    status: 204
  - request: DELETE https://api.example.com/pipelines/p-100
    status: 403
    response: {message: insufficient permissions}
