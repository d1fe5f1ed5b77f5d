"""Real git repositories, whose commits the tests write."""

import subprocess
import sys
from pathlib import Path

from support import program

# A worker of the repository's own. Its steps take as long as the file beside it says.
WORKER = f"""\
#!/bin/sh
STEP_MS=$(cat "$(dirname "$0")/step_ms") exec "{sys.executable}" -S \\
  "{Path(__file__).with_name("scripted_worker.py")}"
"""
SCRIPTED = "--worker ./worker -m tiny.yaml --niter 3"


class Repository:
    """It is made in the folder that userbench runs in."""

    def __init__(self, userbench):
        self.userbench = userbench
        self.git("init", "-q", "-b", "main")
        userbench.write(".gitignore", "results/\n")
        userbench.write("worker", WORKER).chmod(0o755)

    def git(self, *arguments):
        identity = "-c", "user.name=t", "-c", "user.email=t@localhost"
        command = [program("git"), *identity, *arguments]
        return subprocess.check_output(command, cwd=self.userbench.folder, text=True).strip()

    def commit(self, subject="change", files=()):
        for name, content in dict(files).items():
            self.userbench.write(name, str(content))
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def commit_step_times(self, times_ms):
        return [self.commit(f"commit {n}", {"step_ms": ms}) for n, ms in enumerate(times_ms)]

    def state(self):
        """Every file but the results, git's own included, with its content and time."""
        files = (path for path in self.userbench.folder.rglob("*") if path.is_file())
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in files
            if "results" not in path.parts
        }
