# A service with its task definition, the two roles of its tasks, and its security group.

inputs {
  name                                    = null
  cluster_arn                             = null
  create_service                          = true
  launch_type                             = "FARGATE"
  enable_execute_command                  = false
  load_balancer                           = {}
  subnet_ids                              = []
  vpc_id                                  = data.aws_subnet.this[0].vpc_id
  assign_public_ip                        = false
  create_security_group                   = true
  security_group_ids                      = []
  create_task_definition                  = true
  task_definition_arn                     = null
  family                                  = var.name
  network_mode                            = "awsvpc"
  cpu                                     = 1024
  memory                                  = 2048
  pid_mode                                = null
  ipc_mode                                = null
  requires_compatibilities                = ["FARGATE"]
  volume                                  = {}
  container_definitions                   = {}
  container_definition_defaults           = {}
  task_tags                               = {}
  create_tasks_iam_role                   = true
  tasks_iam_role_arn                      = null
  tasks_iam_role_name                     = var.major < 6 ? var.name : "${var.name}-tasks"
  tasks_iam_role_use_name_prefix          = true
  tasks_iam_role_path                     = null
  tasks_iam_role_permissions_boundary     = null
  tasks_iam_role_policies                 = {}
  tasks_iam_role_statements               = []
  create_task_exec_iam_role               = true
  create_task_exec_policy                 = true
  task_exec_iam_role_arn                  = null
  task_exec_iam_role_name                 = var.name
  task_exec_iam_role_use_name_prefix      = true
  task_exec_iam_role_path                 = null
  task_exec_iam_role_permissions_boundary = null
  task_exec_iam_role_policies             = {}
  task_exec_iam_statements                = []
  task_exec_secret_arns                   = var.major < 6 ? ["arn:aws:secretsmanager:*:*:secret:*"] : []
  task_exec_ssm_param_arns                = var.major < 6 ? ["arn:aws:ssm:*:*:parameter/*"] : []
}

locals {
  has_group     = var.create_security_group && var.network_mode == "awsvpc"
  group_vpc     = var.vpc_id
  rule_defaults = {}
  has_task_role = var.create_task_definition && var.create_tasks_iam_role
  has_exec_role = var.create_task_definition && var.create_task_exec_iam_role
  task_role     = local.has_task_role ? aws_iam_role.tasks[0].arn : var.tasks_iam_role_arn
  exec_role     = local.has_exec_role ? aws_iam_role.task_exec[0].arn : var.task_exec_iam_role_arn
  trust         = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ecs-tasks.amazonaws.com" } }] })
}

data "aws_subnet" "this" {
  when = local.has_group
  id   = try(var.subnet_ids[0], null)
}

module "container_definition" {
  source   = "../container-definition"
  for_each = { for key, container in var.container_definitions : key => container if lookup(container, "create", true) }
  inputs   = summary::layered({ name = each.key }, var.container_definition_defaults, each.value)
}

resource "aws_ecs_task_definition" "this" {
  when                  = var.create_task_definition
  from_inputs           = [family, cpu, memory, network_mode, pid_mode, ipc_mode, requires_compatibilities]
  container_definitions = jsonencode([for container in module.container_definition : container.container_definition])
  task_role_arn         = local.task_role
  execution_role_arn    = local.exec_role
  volume                = [for key, volume in var.volume : merge({ name = key }, volume)]
  tags                  = merge(var.tags, var.task_tags)
}

resource "aws_ecs_service" "this" {
  when            = var.create_service
  from_inputs     = [name, launch_type, enable_execute_command, tags]
  cluster         = var.cluster_arn
  task_definition = var.create_task_definition ? aws_ecs_task_definition.this[0].arn : var.task_definition_arn
  load_balancer   = [for balancer in var.load_balancer : balancer]
  network_configuration = var.network_mode != "awsvpc" ? null : [{
    subnets          = var.subnet_ids
    security_groups  = concat(aws_security_group.this[*].id, var.security_group_ids)
    assign_public_ip = var.assign_public_ip
  }]
}

resource "aws_iam_role" "tasks" {
  when                 = local.has_task_role
  name                 = var.tasks_iam_role_use_name_prefix ? null : var.tasks_iam_role_name
  name_prefix          = var.tasks_iam_role_use_name_prefix ? "${var.tasks_iam_role_name}-" : null
  path                 = var.tasks_iam_role_path
  permissions_boundary = var.tasks_iam_role_permissions_boundary
  assume_role_policy   = local.trust
  tags                 = var.tags
}

resource "aws_iam_role_policy_attachment" "tasks" {
  for_each   = local.has_task_role ? var.tasks_iam_role_policies : {}
  role       = aws_iam_role.tasks[0].name
  policy_arn = each.value
}

data "aws_iam_policy_document" "tasks" {
  when      = local.has_task_role && length(var.tasks_iam_role_statements) > 0
  statement = var.tasks_iam_role_statements
}

resource "aws_iam_role_policy" "tasks" {
  when   = length(data.aws_iam_policy_document.tasks) > 0
  role   = aws_iam_role.tasks[0].name
  policy = data.aws_iam_policy_document.tasks[0].json
}

resource "aws_iam_role" "task_exec" {
  when                 = local.has_exec_role
  name                 = var.task_exec_iam_role_use_name_prefix ? null : var.task_exec_iam_role_name
  name_prefix          = var.task_exec_iam_role_use_name_prefix ? "${var.task_exec_iam_role_name}-" : null
  path                 = var.task_exec_iam_role_path
  permissions_boundary = var.task_exec_iam_role_permissions_boundary
  assume_role_policy   = local.trust
  tags                 = var.tags
}

resource "aws_iam_role_policy_attachment" "task_exec_additional" {
  for_each   = local.has_exec_role ? var.task_exec_iam_role_policies : {}
  role       = aws_iam_role.task_exec[0].name
  policy_arn = each.value
}

data "aws_iam_policy_document" "task_exec" {
  when = local.has_exec_role && var.create_task_exec_policy
  statement = concat(
    [{ actions = ["ecr:GetAuthorizationToken", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"], resources = ["*"] }],
    length(var.task_exec_secret_arns) > 0 ? [{ actions = ["secretsmanager:GetSecretValue"], resources = var.task_exec_secret_arns }] : [],
    length(var.task_exec_ssm_param_arns) > 0 ? [{ actions = ["ssm:GetParameters"], resources = var.task_exec_ssm_param_arns }] : [],
    [for statement in var.task_exec_iam_statements : statement],
  )
}

resource "aws_iam_role_policy" "task_exec" {
  when   = length(data.aws_iam_policy_document.task_exec) > 0
  role   = aws_iam_role.task_exec[0].name
  policy = data.aws_iam_policy_document.task_exec[0].json
}

outputs {
  id                      = aws_ecs_service.this[0].id
  name                    = var.name
  task_definition_arn     = aws_ecs_task_definition.this[0].arn
  task_definition_family  = var.family
  tasks_iam_role_arn      = local.task_role
  tasks_iam_role_name     = aws_iam_role.tasks[0].name
  task_exec_iam_role_arn  = local.exec_role
  task_exec_iam_role_name = aws_iam_role.task_exec[0].name
}
