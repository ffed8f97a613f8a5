terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region      = "us-east-1"
  access_key  = "fake-access-key"
  secret_key  = "fake-secret-key"
  max_retries = 2
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main" }
}

resource "aws_ec2_tag" "owner" {
  resource_id = aws_vpc.main.id
  key         = "Owner"
  value       = "finance"
}

resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.main.id
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = ["192.0.2.0/24"]
  }
}

resource "aws_security_group_rule" "ssh" {
  security_group_id = aws_security_group.web.id
  type              = "ingress"
  from_port         = 22
  to_port           = 22
  protocol          = "tcp"
  cidr_blocks       = ["198.51.100.0/24"]
}

resource "aws_cloudwatch_log_group" "app" {
  name              = "app"
  retention_in_days = 7
}

resource "aws_ssm_parameter" "mode" {
  name  = "/shop/mode"
  type  = "String"
  value = "fast-lane"
}

resource "aws_sns_topic" "gone" {
  name = "gone"
}

resource "aws_sns_topic" "stamped" {
  name = "stamped"
  tags = { Deployed = timestamp() }
}

resource "aws_iam_user" "ci" {
  name = "ci"
  tags = { Team = "shop" }
}
