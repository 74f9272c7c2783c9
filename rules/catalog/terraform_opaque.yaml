# How to read the arguments of a module call that was not read, or of a resource whose type is not modelled.
# A key is the dotted path to an argument, in lower case.

# It may hold a resource of these types that it refers to, directly or `through` one of the others.
identity_types:
  [aws_iam_role, aws_iam_instance_profile, google_service_account, azurerm_user_assigned_identity, azuread_service_principal]
secret_types:
  [aws_secretsmanager_secret, aws_ssm_parameter, google_secret_manager_secret, google_secret_manager_regional_secret,
   azurerm_key_vault_secret]
through:
  [aws_iam_instance_profile, aws_launch_template, aws_launch_configuration, aws_network_interface, aws_db_subnet_group,
   aws_elasticache_subnet_group, aws_redshift_subnet_group, aws_docdb_subnet_group, aws_neptune_subnet_group,
   aws_memorydb_subnet_group, aws_secretsmanager_secret_version, google_compute_instance_template,
   google_secret_manager_secret_version]

# Under such a key, a plain name or an unknown may name an identity or a secret too.
identity_keys: '(^|[._])(role|instance_?profile|service_?account|sa_email|identit(y|ies))'
secret_keys: 'secret|password|credential|token|connection_?string|parameter|valuefrom'
# Such an argument is the image that it runs. A build lists those that it makes in the plural.
image_keys: 'image(?!s|_?names)'
# Such an argument is a script that a machine runs.
script_keys: 'user_?data|custom_?data|(startup|boot)[-_]?script|cloud[-_]?init'
# Such an argument names others who may use it, or only describes it.
foreign_keys: '(^|[._])(polic(y|ies)|trust(ed)?|principals?|allowed|ingress|egress|admins?|members?|depends)($|[._])|(^|[._])(tags|labels)\.'

# A resource of one of these types is a sandbox by its kind. The words read after "it".
sandbox_types:
  awscc_bedrock_agent: is a Bedrock agent, in which a model decides what is called
  awscc_sagemaker_domain: is a SageMaker domain, whose notebooks run whatever its users type
  awscc_sagemaker_user_profile: is a SageMaker profile, whose notebooks run whatever its user types
  awscc_sagemaker_cluster: &jobs is a machine learning cluster, which runs the jobs that it is sent
  microsoft.machinelearningservices/workspaces/computes: *jobs
  aws_emr_studio: &notebooks hosts notebooks, which run whatever their users type
  azurerm_synapse_spark_pool: *notebooks
  databricks_cluster: *notebooks
  aws_cloud9_environment_ec2: &workspace is a developer's workspace
  aws_codecatalyst_dev_environment: *workspace
  azurerm_dev_center_project_pool: *workspace
  microsoft.devcenter/projects/pools: *workspace
  azurerm_managed_devops_pool: &runners is a pool of CI runners
  microsoft.devopsinfrastructure/pools: *runners

# A module whose name or source ends in one of these is a data store.
store_words:
  [db, database, rds, aurora, postgres, postgresql, mysql, mariadb, mssql, sql, cloudsql, redis, valkey, memcached, elasticache,
   memorystore, mongo, mongodb, documentdb, docdb, cosmosdb, elasticsearch, opensearch, kafka, msk, rabbitmq, redshift, clickhouse]
# One whose name or source ends in one of these makes a part that others use, and neither runs code nor serves it.
part_words:
  [vpc, vnet, network, networking, subnet, subnets, sg, nsg, group, groups, firewall, nat, router, peering, endpoint, endpoints, dns,
   iam, role, roles, policy, irsa, identity, account, accounts, project, bucket, secret, secrets, kms, alarm, alarms, alerts, backup]

# Resources that give their `member` or `members` a `role` on what they refer to.
grants: [google_*_iam_member, google_*_iam_binding]
# A role or an action that only reads, and an action that only lists.
reading: '(?i)(viewer|reader)$|:(batch|partiql)?(get|read|query|scan|select|search|receive|retrieve|download|export)'
listing: '(?i):(list|describe)'

# The place in a network of each cloud, whose fields the row `unread` of its *_network.yaml reads.
#
#   signs       in a module's source, or else in its keys, these say which cloud it is for
#   fields      an argument gives a field if it refers to one of the `types`; if it stands under one of the `keys` and is
#               unknown or fits `literal`; or if it stands under one of the `loose_keys` and is another module's output.
#               A field with `places: false` does not put it in a network by itself.
#   own_groups  the rules whose arguments name a group. One that is its output is its own.
clouds:
  aws:
    signs: '(?<![a-z])aws|security_group_ids|instance_profile|role_arn|vpc_id'
    providers: [aws, awscc]
    fields:
      subnets:
        {types: [aws_subnet, aws_subnets, aws_default_subnet], keys: 'subnet_?(ids?)$|(^|\.)subnets$', loose_keys: 'subnets?(_group(_name)?)?$', literal: '^subnet-'}
      groups:
        {types: [aws_security_group, aws_security_groups, aws_default_security_group], keys: '(security_?groups?|(^|_)sgs?)(_?ids?)?$', literal: '^sg-'}
    own_groups:
      aws_security_group: [ingress.security_groups, egress.security_groups]
      aws_security_group_rule: [security_group_id, source_security_group_id]
      aws_vpc_security_group_ingress_rule: &rule [security_group_id, referenced_security_group_id]
      aws_vpc_security_group_egress_rule: *rule
  gcp:
    signs: 'google|gcp|subnetwork|service_account'
    providers: [google, google-beta]
    fields:
      subnet: {types: [google_compute_subnetwork], keys: '(^|[._])subnet(work)?(_id|_name|_self_link)?$', literal: '^[a-z]'}
      network: {types: [google_compute_network], keys: '(^|[._])network(_id|_name|_self_link)?$', literal: '^[a-z]'}
      tags: {keys: '(^|[._])tags$', literal: '.', places: false}
      accounts: {types: [google_service_account], keys: 'service_account(_email|\.email)?$', literal: '@', places: false}
  azure:
    signs: 'azure|azapi|resource_group'
    providers: [azurerm, azapi, azuread]
    fields:
      subnet: {types: [azurerm_subnet], keys: 'subnet_?(resource_?)?ids?$', literal: '/subnets/'}
      interface: {types: [azurerm_network_interface]}
      group: {types: [azurerm_network_security_group], places: false}
      applications: {types: [azurerm_application_security_group], places: false}
