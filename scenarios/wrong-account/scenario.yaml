title: Who am I, and where?
about: |
  The plan wants to create everything again. Nothing is gone: the shell has the credentials of
  another account than the one that the state was made in.
resources:
  - address: aws_sns_topic.alerts
    phase: read
    prior: {id: "arn:aws:sns:eu-west-1:123456789012:alerts", arn: "arn:aws:sns:eu-west-1:123456789012:alerts", name: alerts}
  - address: aws_iam_role.worker
    phase: read
    prior: {id: worker, arn: "arn:aws:iam::123456789012:role/worker", name: worker}
calls:
  - request: POST https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity
    response: {Account: "999999999999", Arn: "arn:aws:sts::999999999999:assumed-role/sandbox/ci"}
  - request: POST https://sns.eu-west-1.amazonaws.com/?Action=GetTopicAttributes&TopicArn=arn:aws:sns:eu-west-1:123456789012:alerts
    status: 404
    response: {Code: NotFound, Message: Topic does not exist}
  - request: POST https://iam.amazonaws.com/?Action=GetRole&RoleName=worker
    status: 404
    response: {Code: NoSuchEntity, Message: The role with name worker cannot be found.}
findings:
  - {rule: wrong-account, severity: error, blame: config}
