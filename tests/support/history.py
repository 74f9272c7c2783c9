import subprocess


class History:
    """A real git repository in the working directory."""

    def __init__(self, write):
        self.write = write
        self.root = write({})
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    def stage(self, files):
        """None deletes a file."""
        self.write({name: content for name, content in files.items() if content is not None})
        for name in (name for name, content in files.items() if content is None):
            (self.root / name).unlink()
        self.git("add", "-A")

    def commit(self, files):
        self.stage(files)
        self.git("commit", "-q", "--allow-empty", "-m", "change")

    def propose(self, base, change):
        """Commits `base` on main and `change` on a branch from it."""
        self.commit(base)
        self.git("switch", "-q", "-c", "topic")
        self.commit(change)
