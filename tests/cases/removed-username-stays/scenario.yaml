title: A user name that is removed from the configuration is left out of the update, and stays
about: After https://github.com/jfrog/terraform-provider-artifactory/issues/595
resources:
  - address: artifactory_remote_rpm_repository.mirror
    prior: {id: rpm-mirror, key: rpm-mirror, url: "https://mirror.test/rpm", username: a, offline: false}
    configured: {key: rpm-mirror, url: "https://mirror.test/rpm"}
    defaults: {id: rpm-mirror, username: null, offline: false}
    state: {id: rpm-mirror, key: rpm-mirror, url: "https://mirror.test/rpm", username: a, offline: false}
calls:
  - request: POST https://jfrog.test/artifactory/api/repositories/rpm-mirror
    body: {key: rpm-mirror, rclass: remote, packageType: rpm, url: "https://mirror.test/rpm", offline: false}
    response: Repository rpm-mirror update successfully.
  - request: GET https://jfrog.test/artifactory/api/repositories/rpm-mirror
    response: {key: rpm-mirror, rclass: remote, packageType: rpm, url: "https://mirror.test/rpm", offline: false, username: a}
findings:
  - {rule: uncleared-value, blame: provider, field: username}
