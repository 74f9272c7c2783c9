"""The arguments and options that several commands take."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from typer import Argument, Option

Paths = Annotated[
    list[str] | None, Argument(metavar="PATH", help="Files and folders to read, or - for piped manifests. Default: .")
]
OutputFile = Annotated[
    str | None, Option("--output", "-o", metavar="FILE", help="Write the report to this file, not to standard output.")
]
Strict = Annotated[bool, Option("--strict", help="List every blind spot, and exit with 3 on any.")]
Config = Annotated[str | None, Option("--config", metavar="FILE", help="Use this file in place of sandpath.yaml.")]
ComposeFiles = Annotated[
    list[str] | None,
    Option("--compose-file", metavar="FILE", help="The one Compose project. Repeat it to merge files in order."),
]
VarFiles = Annotated[list[str] | None, Option("--var-file", metavar="FILE", help="Terraform variables. Repeatable.")]
Namespace = Annotated[str, Option("--namespace", metavar="NAME", help="For Kubernetes objects that name none.")]
TrackedOnly = Annotated[bool, Option("--tracked-only", help="Read only the files that git tracks.")]
Sandboxes = Annotated[
    list[str] | None, Option("--sandbox", metavar="SEL", help="Declare a sandbox by name. Repeatable.")
]
Production = Annotated[
    list[str] | None, Option("--production", metavar="SEL", help="Declare production by name. Repeatable.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the cache of parsed files.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Say on standard error what is being done.")]


class Reading(TypedDict):
    config: str | None
    compose_files: Sequence[str]
    var_files: Sequence[str]
    namespace: str
    tracked_only: bool


def reading(
    config: str | None, compose_files: list[str] | None, var_files: list[str] | None, namespace: str, tracked_only: bool
) -> Reading:
    """The options that say how to read, as the library takes them."""
    return Reading(
        config=config,
        compose_files=compose_files or (),
        var_files=var_files or (),
        namespace=namespace,
        tracked_only=tracked_only,
    )
