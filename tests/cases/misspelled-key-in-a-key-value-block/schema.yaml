properties:
  name: {type: string}
  parameters: {additionalProperties: false, properties: {maxRetries: {type: string}}}
