import pytest

from analyzer import api
from tests.support.aws import (
    SANDBOX,
    block,
    findings,
    gains,
    group,
    instance,
    resource,
    rule,
    service,
    task,
    variables,
    vpc,
    write,
)

NETWORK = vpc("main", "10.0") + group("box", rule("egress"))
DB = group("db", rule("ingress", port=5432)) + instance("db")
IN_VPC = "subnets = [aws_subnet.main.id]", "security_groups = [aws_security_group.box.id]"
FUNCTION_VPC = "subnet_ids = [aws_subnet.main.id]", "security_group_ids = [aws_security_group.box.id]"
FARGATE = 'requires_compatibilities = ["FARGATE"]'


def interpreter(mode, *lines):
    return resource(
        "bedrockagentcore_code_interpreter.box", block("network_configuration", f"network_mode = {mode}", *lines)
    )


def notebook(*lines):
    return resource("sagemaker_notebook_instance.box", "subnet_id = aws_subnet.main.id", IN_VPC[1], *lines)


@pytest.mark.parametrize(
    ("compute", "internet", "inside"),
    [
        (resource("lambda_function.box", SANDBOX), "all", None),
        (resource("lambda_function.box", SANDBOX, block("vpc_config", *FUNCTION_VPC)), None, "tcp/5432"),
        (
            resource("lambda_function.box", SANDBOX, block("vpc_config", "subnet_ids = []", "security_group_ids = []")),
            "all",
            None,
        ),
        (
            resource(
                "lambda_function.box",
                SANDBOX,
                block('dynamic "vpc_config"', "for_each = var.x ? [1] : []", block("content", *FUNCTION_VPC)),
            ),
            "all?",
            "tcp/5432?",
        ),
        (resource("codebuild_project.box", SANDBOX), "all", None),
        (resource("codebuild_project.box", SANDBOX, block("vpc_config", IN_VPC[0], FUNCTION_VPC[1])), None, "tcp/5432"),
        (interpreter('"PUBLIC"'), "all", None),
        (interpreter('"SANDBOX"'), None, None),
        (interpreter("var.x"), "all?", None),
        (interpreter('"VPC"', block("vpc_config", *IN_VPC)), None, "tcp/5432"),
        (notebook(), "all", "tcp/5432"),
        (notebook('direct_internet_access = "Disabled"'), None, "tcp/5432"),
        (task("box", '{name = "a"}', FARGATE) + service("box", SANDBOX), None, "tcp/5432"),
        (task("box", '{name = "a"}', FARGATE, SANDBOX), "all?", "tcp/5432?"),
        (task("box", '{name = "a"}', SANDBOX, mode="none"), None, None),
        (
            resource("launch_template.box", SANDBOX, "vpc_security_group_ids = [aws_security_group.box.id]")
            + resource(
                "autoscaling_group.it",
                "vpc_zone_identifier = [aws_subnet.main.id]",
                block("launch_template", "id = aws_launch_template.box.id"),
            ),
            None,
            "tcp/5432",
        ),
    ],
)
def test_where_compute_runs(repo, compute, internet, inside):
    found = gains(repo, NETWORK, DB, variables("x"), compute)
    assert (found.get("internet"), found.get("aws_instance.db")) == (internet, inside)


def test_sidecars_meet_on_loopback_whatever_the_groups_say(repo):
    containers = '{name = "a"}, {name = "b", portMappings = [{containerPort = 80}]}'
    found = gains(
        repo, vpc("main", "10.0"), group("box"), task("box", containers, FARGATE), service("box"), source="*#a"
    )
    assert found == {"aws_ecs_task_definition.box#b": "tcp/80"}


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("", "tcp/80"),
        ('http_endpoint = "disabled"', None),
        ("http_endpoint = var.x", "tcp/80?"),
        ('http_tokens = "required"', "tcp/80"),
    ],
)
def test_an_instance_reaches_metadata_unless_that_is_off(repo, setting, expected):
    box = resource("instance.box", SANDBOX, block("metadata_options", setting))
    assert gains(repo, variables("x"), box).get("metadata") == expected


def cluster(*settings, script=""):
    joins = f'user_data = "echo ECS_CLUSTER=pool >> ecs.config; {script}"'
    profile = "iam_instance_profile = aws_iam_instance_profile.node.name"
    return (
        resource("ecs_cluster.it", 'name = "pool"')
        + resource("iam_role.node", 'name = "node"')
        + resource("iam_instance_profile.node", "role = aws_iam_role.node.name")
        + instance("box", joins, profile, block("metadata_options", *settings))
    )


TOKENS = 'http_tokens = "required"'


@pytest.mark.parametrize(
    ("mode", "machine", "reaches"),
    [
        ("bridge", cluster(), True),
        ("bridge", cluster(TOKENS), False),
        ("bridge", cluster(TOKENS, "http_put_response_hop_limit = 2"), True),
        ("host", cluster(TOKENS), True),
        ("awsvpc", cluster(TOKENS), True),
        ("awsvpc", cluster(script="echo ECS_AWSVPC_BLOCK_IMDS=true"), False),
    ],
)
def test_a_container_on_ec2_gets_the_role_of_its_machine_through_metadata(repo, mode, machine, reaches):
    job = task("job", '{name = "a"}', SANDBOX, 'requires_compatibilities = ["EC2"]', mode=mode)
    assert ("metadata" in gains(repo, NETWORK, machine, job)) is reaches
    assert ("aws_iam_role.node" in gains(repo, via="identity")) is reaches


def test_a_bridged_container_has_the_routes_of_its_machine(repo):
    job = task("job", '{name = "a"}', SANDBOX, mode="bridge")
    assert gains(repo, NETWORK, DB, cluster(), job)["aws_instance.db"] == "tcp/5432"


@pytest.mark.parametrize(
    ("container", "escapes"),
    [
        ("privileged = true", True),
        ('mountPoints = [{sourceVolume = "engine", containerPath = "/s"}]', True),
        ("privileged = false", False),
    ],
)
def test_a_container_on_ec2_may_take_over_its_host(repo, container, escapes):
    volume = block("volume", 'name = "engine"', 'host_path = "/var/run/docker.sock"')
    job = task("job", f'{{name = "a", {container}}}', SANDBOX, volume, mode="bridge")
    assert (("host-escape", "critical") in findings(repo, NETWORK, cluster(), job)) is escapes


def balancer(listens=80):
    forward = block("default_action", "target_group_arn = aws_lb_target_group.it.arn")
    return (
        resource(
            "lb.it", "internal = true", "subnets = [aws_subnet.main.id]", "security_groups = [aws_security_group.lb.id]"
        )
        + group("lb", rule("ingress", port=80), rule("egress"))
        + resource("lb_listener.it", "load_balancer_arn = aws_lb.it.arn", f"port = {listens}", forward)
        + resource("lb_target_group.it", "port = 3000")
        + group("web", rule("ingress", "security_groups = [aws_security_group.lb.id]", 3000))
        + task("web", '{name = "app", portMappings = [{containerPort = 3000}]}', FARGATE)
        + service(
            "web",
            block(
                "load_balancer",
                "target_group_arn = aws_lb_target_group.it.arn",
                'container_name = "app"',
                "container_port = 3000",
            ),
        )
    )


def test_a_load_balancer_is_a_pivot_to_its_targets(repo):
    write(repo, NETWORK, instance("box", SANDBOX), balancer())
    (path,) = api.reach(targets="*#app").paths
    assert ([pivot.name for pivot in path.pivots], path.ports.names(), path.certain) == (
        ["aws_lb.it"],
        ["tcp/3000"],
        True,
    )
    assert "aws_ecs_task_definition.web#app" not in gains(
        repo, NETWORK, instance("box", SANDBOX), balancer(listens=8443)
    )


def test_privatelink_leads_into_another_vpc(repo):
    offer = resource("vpc_endpoint_service.it", "network_load_balancer_arns = [aws_lb.it.arn]")
    lab = vpc("lab", "10.7") + group("box", rule("egress"), rule("ingress", "self = true"), vpc="aws_vpc.lab.id")
    placed = "subnet_ids = [aws_subnet.lab.id]", "security_group_ids = [aws_security_group.box.id]"
    endpoint = resource("vpc_endpoint.it", "service_name = aws_vpc_endpoint_service.it.service_name", *placed)
    pieces = vpc("main", "10.0"), balancer(), offer, lab, instance("box", SANDBOX, subnet="lab")
    assert "aws_lb.it" not in gains(repo, *pieces)
    assert gains(repo, *pieces, endpoint)["aws_ecs_task_definition.web#app"] == "tcp/3000"


def test_a_database_proxy_forwards(repo):
    proxy = resource(
        "db_proxy.it",
        'name = "it"',
        "vpc_subnet_ids = [aws_subnet.main.id]",
        "vpc_security_group_ids = [aws_security_group.proxy.id]",
    )
    proxy += resource(
        "db_proxy_target.it",
        "db_proxy_name = aws_db_proxy.it.name",
        "db_instance_identifier = aws_db_instance.db.identifier",
    )
    proxy += group("proxy", rule("ingress"), rule("egress"))
    db = resource(
        "db_instance.db", 'identifier = "db"', "port = 6432", "vpc_security_group_ids = [aws_security_group.db.id]"
    )
    db += group("db", rule("ingress", "security_groups = [aws_security_group.proxy.id]"))
    assert gains(repo, NETWORK, instance("box", SANDBOX), proxy, db)["aws_db_instance.db"] == "tcp/6432"


@pytest.mark.parametrize(("egress", "expected"), [(rule("egress", port=443), "control"), ("", "control?")])
def test_a_role_is_only_possibly_of_use_where_no_https_gets_out(repo, egress, expected):
    function = resource(
        "lambda_function.box", SANDBOX, "role = aws_iam_role.it.arn", block("vpc_config", *FUNCTION_VPC)
    )
    found = gains(repo, vpc("main", "10.0"), group("box", egress), resource("iam_role.it"), function, via="identity")
    assert found["aws_iam_role.it"] == expected


@pytest.mark.parametrize(
    ("endpoint", "expected"), [('"enabled"', "control"), ("var.x", "control?"), ('"disabled"', None)]
)
def test_an_instance_gets_its_role_from_metadata(repo, endpoint, expected):
    machine = cluster(f"http_endpoint = {endpoint}")
    found = gains(repo, NETWORK, variables("x"), machine, source="aws_instance.box", via="identity")
    assert found.get("aws_iam_role.node") == expected


FLEET = resource("launch_template.web", "vpc_security_group_ids = [aws_security_group.web.id]")


def scaled(*lines):
    launches = block("launch_template", "id = aws_launch_template.web.id")
    return resource("autoscaling_group.it", "vpc_zone_identifier = [aws_subnet.main.id]", launches, *lines)


CLASSIC = resource(
    "elb.it",
    'name = "it"',
    "subnets = [aws_subnet.main.id]",
    "security_groups = [aws_security_group.lb.id]",
    block("listener", "lb_port = 80", "instance_port = 3000"),
)


@pytest.mark.parametrize(
    "attached", ["target_group_arns = [aws_lb_target_group.it.arn]", "load_balancers = [aws_elb.it.name]"]
)
def test_a_load_balancer_forwards_to_an_autoscaling_group(repo, attached):
    found = gains(repo, NETWORK, instance("box", SANDBOX), balancer(), CLASSIC, FLEET, scaled(attached))
    assert found["aws_launch_template.web"] == "tcp/3000"


def test_a_capacity_provider_gives_a_task_its_machines(repo):
    machines = block("auto_scaling_group_provider", "auto_scaling_group_arn = aws_autoscaling_group.it.arn")
    pool = resource("ecs_capacity_provider.it", 'name = "it"', machines) + resource("ecs_cluster.it") + scaled()
    strategy = block("capacity_provider_strategy", "capacity_provider = aws_ecs_capacity_provider.it.name")
    job = task("box", '{name = "a"}', SANDBOX) + service("box", "cluster = aws_ecs_cluster.it.id", strategy)
    assert gains(repo, NETWORK, group("web"), FLEET, pool, job)["metadata"] == "tcp/80"


def test_a_cloud_map_name_shows_who_is_sent_code(repo):
    names = resource("service_discovery_private_dns_namespace.it", 'name = "corp.local"')
    within = block("dns_config", "namespace_id = aws_service_discovery_private_dns_namespace.it.id")
    names += resource("service_discovery_service.it", 'name = "run"', within)
    registry = block("service_registries", "registry_arn = aws_service_discovery_service.it.arn")
    caller = block("environment", 'variables = { CODE_EXECUTION_ENDPOINT = "http://run.corp.local:80" }')
    job = task("box", '{name = "a"}', FARGATE) + service("box", registry)
    write(repo, NETWORK, names, job, resource("lambda_function.app", caller))
    assert [node.name for node in api.scan().sandboxes] == ["aws_ecs_task_definition.box#a"]


def test_a_batch_job_runs_in_the_compute_environment_of_its_root(repo):
    machines = resource("batch_compute_environment.it", block("compute_resources", IN_VPC[0], FUNCTION_VPC[1]))
    found = gains(repo, NETWORK, DB, machines, resource("batch_job_definition.box", SANDBOX))
    assert found == {"aws_instance.db": "tcp/5432"}


@pytest.mark.parametrize(("other", "notes"), [("postgres", 1), ("busybox", 0)])
def test_a_sandbox_in_a_task_with_production_is_told_to_leave_it(repo, other, notes):
    write(repo, task("both", f'{{name = "box", image = "langgenius/dify-sandbox"}}, {{name = "x", image = "{other}"}}'))
    assert sum("as a task of its own" in note.message for note in api.scan().diagnostics) == notes
