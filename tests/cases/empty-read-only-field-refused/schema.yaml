properties: {name: {type: string}, verified: {type: boolean, readOnly: true}}
