type: object
required: [name, spec]
properties:
  name: {type: string}
  spec:
    type: object
    required: [zone]
    properties:
      zone: {type: string}
      size_gb: {type: integer}
