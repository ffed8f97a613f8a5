openapi: 3.0.3
info: {title: Clusters, version: "3"}
servers: [{url: "https://cce.example.com/api/v3/projects/{project}"}]
paths:
  /clusters:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
      responses: {"201": {description: Created}}
  /clusters/{id}:
    get:
      responses: {"200": {description: Found, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}}
  /jobs/{id}:
    get:
      responses: {"200": {description: Found}}
components:
  schemas:
    Cluster:
      type: object
      required: [apiVersion, kind, metadata, spec]
      properties:
        apiVersion: {type: string}
        kind: {enum: [Cluster]}
        metadata: {type: object, properties: {name: {type: string}}}
        spec:
          type: object
          properties:
            flavor: {type: string}
            hostNetwork: {type: object, properties: {vpc: {type: string}}}
            supportIstio: {type: boolean}
