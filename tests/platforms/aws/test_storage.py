import pytest

from tests.support.aws import SANDBOX, block, gains, group, instance, resource, rule, task, vpc

FILES = "aws_efs_file_system.it"
APP = "aws_lambda_function.app"
SYSTEM = resource("efs_file_system.it")


def function(name, directory, *lines):
    point = resource(
        f"efs_access_point.{name}", f"file_system_id = {FILES}.id", block("root_directory", f'path = "{directory}"')
    )
    mount = block("file_system_config", f"arn = aws_efs_access_point.{name}.arn", 'local_mount_path = "/mnt/data"')
    return point + resource(f"lambda_function.{name}", mount, *lines)


@pytest.mark.parametrize(
    ("own", "expected"), [("/", "write"), ("/app/uploads", "write"), ("/app", "write"), ("/apple", None)]
)
def test_access_points_share_what_overlaps(repo, own, expected):
    found = gains(repo, SYSTEM, function("box", own, SANDBOX), function("app", "/app"), via="mount")
    assert (found.get(APP), found.get(FILES)) == (expected, expected)


@pytest.mark.parametrize(("read_only", "expected"), [("true", "read"), ("false", "write")])
def test_a_task_mounts_a_file_system(repo, read_only, expected):
    volume = block("volume", 'name = "v"', block("efs_volume_configuration", f"file_system_id = {FILES}.id"))
    container = f'{{name = "a", mountPoints = [{{sourceVolume = "v", containerPath = "/d", readOnly = {read_only}}}]}}'
    pieces = SYSTEM, task("box", container + ', {name = "b"}', volume), function("app", "/app")
    assert gains(repo, *pieces, via="mount", source="*#a") == {FILES: expected, APP: expected}
    assert gains(repo, via="mount", source="*#b") == {}


def test_containers_share_a_volume_of_their_task(repo):
    containers = ", ".join(
        f'{{name = "{name}", mountPoints = [{{sourceVolume = "v", containerPath = "/d"}}]}}' for name in "ab"
    )
    found = gains(repo, task("t", containers, block("volume", 'name = "v"')), via="mount", source="*#a")
    assert found["aws_ecs_task_definition.t#b"] == "write"


NETWORK = vpc("main", "10.0") + group("box", rule("egress")) + instance("box", SANDBOX) + group("in", rule("ingress"))
GROUPS = "security_group_ids = [aws_security_group.in.id]"


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        ("", "write"),
        (
            resource(
                "efs_file_system_policy.it", f"file_system_id = {FILES}.id", "policy = jsonencode({Statement = []})"
            ),
            "tcp/2049",
        ),
    ],
)
def test_a_file_system_with_no_policy_takes_any_client(repo, guard, expected):
    target = resource(
        "efs_mount_target.it",
        f"file_system_id = {FILES}.id",
        "subnet_id = aws_subnet.main.id",
        "security_groups = [aws_security_group.in.id]",
    )
    assert gains(repo, NETWORK, SYSTEM, target, guard)[FILES] == expected


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("", "write"), ('auth_token = "a-long-enough-token"', "tcp/6379"), ('user_group_ids = ["a"]', "tcp/6379")],
)
def test_a_cache_with_no_token_needs_the_route_alone(repo, setting, expected):
    cache = resource("elasticache_replication_group.it", GROUPS, setting)
    assert gains(repo, NETWORK, cache)["aws_elasticache_replication_group.it"] == expected
