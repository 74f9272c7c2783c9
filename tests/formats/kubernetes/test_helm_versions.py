import pytest

from analyzer.formats.kubernetes.helm.versions import allows


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("1.2.3", "v1.2.3", "1.2.4"),
        ("", "9.0.0", "9.0.0-rc.1"),
        ("15.x.x", "15.5.1", "16.0.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("~1", "1.9.0", "2.0.0"),
        ("^1.2.3", "1.9.0", "1.2.2"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        (">= 1.20.0-0 < 1.30.0-0", "1.29.5", "1.30.0"),
        (">=1.2, <=1.4", "1.4.7", "1.5.0"),
        (">1.2", "1.3.0", "1.2.9"),
        (">=1.0.0-0", "1.1.0-beta", "0.9.0"),
        ("1.1 - 1.3 || 2.x", "2.4.0", "1.4.0"),
        ("!=1.2.3", "1.2.4", "1.2.3"),
        ("1.0.0-dev.1", "1.0.0-dev.1", "1.0.0"),
    ],
)
def test_a_range_has_the_versions_that_helm_gives_it(constraint, inside, outside):
    assert (allows(constraint, inside), allows(constraint, outside)) == (True, False)


def test_what_is_no_range_or_no_version_fits_nothing():
    assert not allows("latest", "1.0.0") and not allows("*", "main")
