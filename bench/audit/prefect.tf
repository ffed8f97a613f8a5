# A provider on the plugin framework, against `prefect server start`. The lab has neither.
terraform {
  required_providers {
    prefect = { source = "prefecthq/prefect" }
  }
}

provider "prefect" {
  endpoint = "http://prefect.lab.test:4200/api"
}

resource "prefect_work_pool" "main" {
  name = "main-pool"
  type = "process"
}

resource "prefect_work_queue" "fast" {
  name           = "fast-queue"
  work_pool_name = prefect_work_pool.main.name
}

resource "prefect_flow" "etl" {
  name = "etl-flow"
  tags = ["nightly"]
}

resource "prefect_deployment" "etl" {
  name    = "etl-deployment"
  flow_id = prefect_flow.etl.id
}

resource "prefect_deployment_schedule" "etl" {
  deployment_id = prefect_deployment.etl.id
  interval      = 3600
  timezone      = "UTC"
}

resource "prefect_variable" "colour" {
  name  = "colour"
  value = "green"
}

resource "prefect_global_concurrency_limit" "db" {
  name  = "db-limit"
  limit = 4
}

resource "prefect_task_run_concurrency_limit" "api" {
  tag               = "api-calls"
  concurrency_limit = 3
}

resource "prefect_automation" "stop" {
  name = "stop-late-runs"
  trigger = {
    event = {
      posture   = "Reactive"
      expect    = ["prefect.flow-run.Late"]
      threshold = 1
      within    = 0
    }
  }
  actions = [{ type = "cancel-flow-run" }]
}
