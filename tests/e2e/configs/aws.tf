# Quick resources that between them use a generated name, an idempotency token, and XML and CBOR bodies.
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

resource "aws_sns_topic" "alerts" {
  name_prefix  = "alerts-"
  display_name = "Alerts"
}

resource "aws_secretsmanager_secret" "key" {
  name        = "signing-key"
  description = "Signs receipts"
}

resource "aws_secretsmanager_secret_version" "key" {
  secret_id     = aws_secretsmanager_secret.key.id
  secret_string = "fake-signing-key-1"
}

resource "aws_s3_bucket" "reports" {
  bucket = "quarterly-reports"
}

resource "aws_s3_bucket_versioning" "reports" {
  bucket = aws_s3_bucket.reports.id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_object" "archive" {
  bucket = aws_s3_bucket_versioning.reports.bucket
  key    = "archive.bin"
  source = "archive.bin"
}

resource "aws_cloudwatch_dashboard" "main" {
  dashboard_name = "main"
  dashboard_body = jsonencode({ widgets = [] })
}
