additionalProperties: false
properties:
  name: {type: string}
  tier: {enum: [basic, gold]}
  created_at: {type: string, readOnly: true}
