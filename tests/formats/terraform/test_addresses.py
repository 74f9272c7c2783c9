import pytest

from analyzer.formats.terraform.addresses import downloadable
from analyzer.model.remotes import GitFolder, RegistryModule


@pytest.mark.parametrize(
    ("address", "remote"),
    [
        ("acme/vpc/aws", RegistryModule("registry.terraform.io/acme/vpc/aws", "1.0")),
        (
            "Reg.example:8443/acme/vpc/aws//modules/a/",
            RegistryModule("reg.example:8443/acme/vpc/aws", "1.0", "modules/a"),
        ),
        ("github.com/acme/vpc/a/b?ref=v1", GitFolder("https://github.com/acme/vpc.git", "v1", "a/b")),
        ("github.com/acme/vpc.git//a", GitFolder("https://github.com/acme/vpc.git", "", "a")),
        ("git@git.example:acme/vpc.git//a?depth=1&ref=x%2Fy", GitFolder("git@git.example:acme/vpc.git", "x/y", "a")),
        ("git::ssh://git@git.example/vpc.git", GitFolder("ssh://git@git.example/vpc.git")),
        ("https://files.example/vpc.zip", None),
        ("s3::https://files.example/a/b", None),
    ],
)
def test_what_a_source_names(address, remote):
    assert downloadable(address, "1.0") == remote
