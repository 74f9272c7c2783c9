"""Overlays that do not look like one or lie elsewhere, and files that only look like a further project."""

import pytest

APP = "services: {app: {image: app}}"
BOTH = "services: {app: {image: app, privileged: true}, db: {image: postgres}}"
PORTS = "services: {app: {ports: ['80:80']}}"
ADDS = "services: {app: {image: app}, cache: {image: redis}}"


@pytest.mark.parametrize("overlay", [APP, "services: {app: {image: new}, db: {image: new}}"])
def test_a_file_that_restates_images_is_read_alone_and_merged(load, overlay):
    result = load({"compose.yaml": BOTH, "compose.prod.yaml": overlay})
    assert result.files == [("compose.prod.yaml",), ("compose.yaml",), ("compose.yaml", "compose.prod.yaml")]
    assert len(result.said("note")) == len(result.said()) == 1


@pytest.mark.parametrize(
    ("files", "merged"),
    [
        ({"compose.yaml": BOTH, "b.yml": ADDS}, []),
        (
            {
                "compose.yaml": BOTH,
                "b.yml": ADDS,
                "docs/run.md": "docker compose -f compose.yaml \\\n  --file=b.yml up",
            },
            [("compose.yaml", "b.yml")],
        ),
        ({"compose.yaml": APP, "a/b/c/x.yml": PORTS}, [("compose.yaml", "a/b/c/x.yml")]),
        ({"docker/compose.yaml": APP, "compose.dev.yml": PORTS}, [("docker/compose.yaml", "compose.dev.yml")]),
        (
            {"a/base/compose.yaml": APP, "a/prod/compose.yaml": PORTS, "b/compose.yaml": APP},
            [("a/base/compose.yaml", "a/prod/compose.yaml")],
        ),
        (
            {
                "a/x.yml": APP,
                "b/x.yml": APP,
                "c/y.yml": PORTS,
                "Makefile": "up:\n\t$(COMPOSE) -f b/x.yml -f c/y.yml up",
            },
            [("b/x.yml", "c/y.yml")],
        ),
    ],
)
def test_which_files_are_merged(load, files, merged):
    result = load(files)
    assert ([stack for stack in result.files if len(stack) > 1], result.said()) == (merged, [])


def test_a_build_with_nothing_to_build_needs_a_base(load):
    result = load({"compose.yaml": APP, "compose.slim.yml": "services: {app: {build: {target: slim}}}"})
    assert result.files == [("compose.yaml",), ("compose.yaml", "compose.slim.yml")]


def test_an_unrelated_project_does_not_excuse_an_undefined_network(load):
    broken = "services: {app: {image: app, networks: [back]}}"
    result = load({"a/compose.yaml": broken, "b/compose.yaml": APP + "\nnetworks: {back: {}}"})
    assert len(result.said("error")) == 1


@pytest.mark.parametrize(
    ("real", "text", "is_read"),
    [("compose.mail.yaml", APP, True), ("compose.mail.yaml", BOTH, False), ("docker-compose.yml", APP, False)],
)
def test_an_example_is_read_unless_a_real_file_stands_for_it(load, real, text, is_read):
    assert (("compose.example.yaml",) in load({"compose.example.yaml": BOTH, real: text}).files) == is_read


@pytest.mark.parametrize(
    ("link", "beside", "projects"),
    [("docker-compose.yml", {}, 1), ("a/compose.yaml", {"a/notes.txt": ""}, 1), ("a/compose.yaml", {"a/.env": ""}, 2)],
)
def test_a_link_is_a_second_project_only_with_inputs_of_its_own(repo, load, link, beside, projects):
    (repo(beside) / link).symlink_to("../" * link.count("/") + "compose.yaml")
    files = load(APP).files
    assert (len(files), ("compose.yaml",) in files) == (projects, True)
