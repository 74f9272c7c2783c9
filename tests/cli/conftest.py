import pytest

from analyzer.cli import commands


@pytest.fixture
def sandpath(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            commands.run(arguments)
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return out or err

    return run
