# A store that only sandboxes use is their own if its name has one of these words, or all the words of its user's name.
working_words: [cache, caches, tmp, temp, workspace, workspaces, workdir, dlq]
# These count only for `plain_stores`: a database's `packages` are records.
file_words: [code, package, packages, scripts]
# These count only if the sandbox is handed the store, since any queue may be called one.
queue_words: [queue]
# A store that is named for a business's records is no place to work in, though its other users are in no scanned file.
record_words: [customer, customers, invoice, invoices, payment, payments, billing, orders, ledger, payroll, patient,
               patients, pii, backup, backups, tfstate]
# A secret that only a sandbox is told where to fetch is its own if the names of both have one of these words.
# So is a database that is named after a sandbox with one of them.
role_words: [runner, agent, sandbox, executor, interpreter, notebook, workspace, devbox]
# Names that say nothing of what a thing is.
common_words: [this, main, default, app, api, server, service, primary]

# Resource types that are a sandbox's own under any name, if its definition names them and nothing else uses them.
# Databases are not among them: one that a sandbox is pointed at is more often the leak.
plain_stores:
  - aws_s3_bucket
  - aws_sqs_queue
  - aws_sns_topic
  - aws_ecr_repository
  - aws_elasticache_*
  - "*_bedrockagentcore_memory"
  - google_storage_bucket
  - google_pubsub_*
  - google_artifact_registry_repository
  - google_redis_*
  - google_memcache_instance
  - azurerm_storage_container
  - azurerm_storage_share
  - azurerm_storage_queue
  - azurerm_servicebus_queue
  - azurerm_redis_cache
  - azurerm_container_registry
  - azurerm_log_analytics_workspace

# Resource types that let an identity use a store, and do not hand it to a workload.
grants: ["*_iam_*", "*_policy", "*_permission", "*_role_assignment", "*_access"]
# Resource types that name a store without using its data. So do those whose type starts like the store's own.
watchers: ["*_cloudwatch_metric_alarm", "*_cloudwatch_dashboard", "*_monitoring_*", "*_monitor_*", "*_management_lock",
           aws_vpc_endpoint, aws_vpc_endpoint_policy, azurerm_private_endpoint, null_resource, terraform_data,
           local_file, time_sleep]
