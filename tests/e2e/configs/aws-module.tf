# As public modules are written: switched by `count`, with merged tags and a policy of its own.
variable "name" {}
variable "create" { default = true }
variable "tags" { default = {} }

data "aws_caller_identity" "current" {}

resource "aws_sns_topic" "this" {
  count = var.create ? 1 : 0
  name  = "events-${var.name}"
  tags  = merge(var.tags, { Shop = var.name })
}

resource "aws_sns_topic_policy" "this" {
  count = var.create ? 1 : 0
  arn   = aws_sns_topic.this[0].arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sns:Publish"
      Resource  = aws_sns_topic.this[0].arn
      Principal = { AWS = data.aws_caller_identity.current.account_id }
    }]
  })
}

resource "aws_iam_role" "this" {
  count = var.create ? 1 : 0
  name  = "app-${var.name}"
  tags  = merge(var.tags, { Shop = var.name })
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

# Its name is in the host of its requests, and nowhere else in them.
resource "aws_s3_bucket" "this" {
  count  = var.create ? 1 : 0
  bucket = "files-${var.name}"
}
