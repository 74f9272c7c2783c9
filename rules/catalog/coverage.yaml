# What a scan does not count among the resource types that it met and does not model, beyond those in coverage_types.yaml.

# Understood, under names that the code puts together from pieces, or by the argument that refers to them.
composed:
  [aws_iam_user, aws_iam_group, aws_iam_role_policy, aws_iam_user_policy, aws_iam_group_policy,
   aws_iam_role_policy_attachment, aws_iam_user_policy_attachment, aws_iam_group_policy_attachment,
   aws_iam_role_policy_attachments_exclusive, aws_iam_user_policy_attachments_exclusive, aws_iam_group_policy_attachments_exclusive,
   aws_lb_listener, aws_alb_listener, aws_lb_listener_rule, aws_alb_listener_rule, aws_lb_target_group_attachment, aws_alb_target_group_attachment,
   aws_internet_gateway, aws_egress_only_internet_gateway]

# Patterns of those whose reader says for itself what it does not understand.
reported_elsewhere: [kubernetes_*]

# Patterns of those with no bearing on trust, or that are only a source of values.
inert:
  [random_*, time_*, tls_*, null_resource, terraform_data, local_*, archive_file,
   aws_cloudwatch_log_*, aws_cloudwatch_dashboard, aws_cloudwatch_*_alarm, aws_budgets_*, aws_acm_*, aws_route53_record, aws_route53_zone,
   aws_appautoscaling_*, aws_autoscaling_policy, aws_autoscaling_schedule, aws_flow_log, aws_ec2_tag, aws_*_parameter_group, aws_*_option_group,
   aws_s3_bucket_versioning, aws_s3_bucket_lifecycle_configuration, aws_s3_bucket_logging, aws_s3_bucket_cors_configuration,
   aws_ecr_lifecycle_policy, aws_xray_*,
   google_project_service, google_billing_budget, google_monitoring_*, google_logging_metric, google_dns_record_set, google_dns_managed_zone,
   google_compute_*resource_policy*, google_compute_*health_check, google_compute_*autoscaler, google_compute_*ssl_certificate,
   google_compute_*instance_group_manager, google_sql_database, google_service_networking_connection,
   azurerm_monitor_*, azurerm_log_analytics_*, azurerm_application_insights*, azurerm_consumption_budget_*, azurerm_service_plan,
   azurerm_dns_*, azurerm_private_dns_*, azurerm_public_ip*, azurerm_nat_gateway_public_ip*, azurerm_management_lock, azurerm_cognitive_deployment,
   azurerm_*_server_configuration, azurerm_*_server_database, azurerm_storage_management_policy, docker_image]
