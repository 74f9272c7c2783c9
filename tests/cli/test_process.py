"""What shows only in a real process: terminals, pipes, signals, locales, crashes and imports."""

import os
import pty
import subprocess
import sys

import pytest

from tests.support.checkout import ENVIRONMENT, PROJECT

FILES = {
    "café/compose.yaml": "services: {a: {image: x}, b: {image: x}, c: {image: redis}, d: {image: mysql}}",
    "café/compose.override.yaml": "services: {a: {volumes: [../é:/data]}, c: {volumes: [../é:/data]}}",
}
SCAN = ("scan", "--sandbox", "a", "--sandbox", "b")


def sandpath(*arguments, before="", stdout=subprocess.PIPE, **variables):
    script = f"{before}\nfrom analyzer.cli.main import main\nmain()"
    environment = ENVIRONMENT | {"PYTHONPATH": str(PROJECT), "NO_COLOR": "", "SANDPATH_DEBUG": ""} | variables
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=environment, stdout=stdout, stderr=subprocess.PIPE)


def scanning(statement):
    return f"import signal, analyzer.api\ndef scan(*_, **__): {statement}\nanalyzer.api.scan = scan"


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured, repo):
    repo({})
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as reader, os.fdopen(terminal, "wb") as writer:
        sandpath("scan", stdout=writer, NO_COLOR=no_color, TERM="xterm")
        output = reader.read(4096)
    assert b"Read" in output
    assert (b"\x1b[" in output) == coloured


def test_a_piped_scan_is_plain_and_loads_no_heavy_library(repo):
    repo(FILES)
    done = sandpath(*SCAN, before="import atexit, sys; atexit.register(lambda: print(*sys.modules))")
    *report, modules = done.stdout.decode().splitlines()
    assert done.returncode == 1
    assert "".join(report).isprintable()
    assert not {"rich", "sarif_om", "networkx"} & set(modules.split())


@pytest.mark.parametrize("format", ["text", "json", "sarif"])
def test_the_bytes_are_the_same_in_any_locale_and_any_run(format, repo):
    repo(FILES)
    arguments = (*SCAN, "--format", format)
    first = sandpath(*arguments, PYTHONHASHSEED="1", LC_ALL="C.UTF-8")
    second = sandpath(*arguments, PYTHONHASHSEED="2", LC_ALL="C", PYTHONIOENCODING="ascii")
    assert first.stdout == second.stdout
    assert "é".encode() in first.stdout


def test_a_closed_pipe_is_quiet_and_keeps_the_status(repo):
    repo(FILES)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        done = sandpath(*SCAN, "--fail-on", "none", stdout=closed)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_is_quiet():
    handler = "\nsignal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job inherits none
    done = sandpath("scan", before=scanning("signal.raise_signal(signal.SIGINT)") + handler)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, b"", b"")


@pytest.mark.parametrize("error", ["KeyError", "EOFError"])
def test_a_crash_has_its_own_status_and_shows_no_value(error):
    done = sandpath("scan", before=scanning(f"raise {error}('hunter2')"))
    assert (done.returncode, done.stdout) == (70, b"")
    assert b"bug in Sandpath" in done.stderr
    assert b"hunter2" not in done.stderr


NO_ROOM_FOR_A_LIBRARY = (
    "import resource; used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize(); "
    "resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 20),) * 2); raise ImportError('failed to map segment')"
)


@pytest.mark.parametrize("statement", ["bytearray(1 << 60)", "raise OSError(12, 'no memory')", NO_ROOM_FOR_A_LIBRARY])
def test_running_out_of_memory_is_no_bug_and_no_pass(statement):
    done = sandpath("scan", before=scanning(statement))
    assert (done.returncode, done.stdout) == (3, b"")
    assert b"ran out of memory" in done.stderr
    assert b"bug" not in done.stderr
