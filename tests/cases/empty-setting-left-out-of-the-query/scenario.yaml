title: An empty value is left out of the query, and the API demands it
about: After https://github.com/jdamata/terraform-provider-sonarqube/issues/245
resources:
  - address: sonarqube_setting.logo
    configured: {key: sonar.lf.logoUrl, value: ""}
    defaults: {values: null}
    unknown: [/id]
calls:
  - request: POST https://sonar.test/api/settings/set?key=sonar.lf.logoUrl
    status: 400
    response: {errors: [{msg: "Either 'value', 'values' or 'fieldValues' must be provided"}]}
findings:
  - {rule: dropped-value, blame: provider, field: value}
