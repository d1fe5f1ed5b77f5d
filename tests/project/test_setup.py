"""The scripts that install and build. Only the last test installs for real."""

import functools
import hashlib
import http.server
import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support import ROOT, wait_until

# Called as: create --yes --quiet --prefix PREFIX ...
INSTALLER = b"""#!/bin/sh
echo "$5" >>"$HOME/installs"
mkdir "$5" || exit 9
while [ -e "$HOME/hold" ]; do sleep 0.05; done
echo noise
"""
TOOLS = (
    "cat chmod curl cut basename dirname flock head mkdir mv realpath rm sed sha256sum sleep touch"
)


class Host:
    """A machine with an empty home, and no installer unless one is added."""

    def __init__(self, home):
        self.home = home
        self.bin = home / "bin"
        self.bin.mkdir()
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        # The download must never be tried anywhere but on this machine.
        self.variables = {
            "HOME": str(home),
            "PATH": str(self.bin),
            "USERBENCH_MICROMAMBA_URL": (home / "nothing").as_uri(),
        }

    def add_program(self, name, script):
        (self.bin / name).write_bytes(script)
        (self.bin / name).chmod(0o755)

    def start(self, *arguments):
        return subprocess.Popen(
            [shutil.which("bash"), *arguments],
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def start_setup(self):
        script = 'set -eu; source "$0/scripts/lib/environment.sh"; ensure_environment "$0/$1"'
        return self.start("-c", script, ROOT, "environment.yml")

    def installs(self):
        log = self.home / "installs"
        return log.read_text().splitlines() if log.exists() else []


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def release(host):
    """A folder that is served on loopback in place of micromamba's release."""
    folder = host.home / "release"
    folder.mkdir()
    (folder / "micromamba-linux-64").write_bytes(INSTALLER)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        host.variables["USERBENCH_MICROMAMBA_URL"] = f"http://127.0.0.1:{server.server_port}"
        yield folder
        server.shutdown()


def finish(process, status=0):
    printed, errors = process.communicate(timeout=60)
    assert process.returncode == status, errors
    return errors if status else printed.strip()


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_the_environment_is_made_once_in_the_cache(host, installer):
    host.add_program(installer, INSTALLER)
    prefix = finish(host.start_setup())
    assert Path(prefix).parent == host.home / ".cache/userbench"
    assert finish(host.start_setup()) == prefix
    assert host.installs() == [prefix]
    host.variables["USERBENCH_CACHE"] = str(host.home / "else where")
    assert Path(finish(host.start_setup())).parent == host.home / "else where"


def test_an_interrupted_setup_starts_afresh(host):
    host.add_program("micromamba", INSTALLER)
    (host.home / "hold").touch()
    interrupted = host.start_setup()
    wait_until(lambda: host.installs() and Path(host.installs()[0]).exists())
    os.killpg(interrupted.pid, signal.SIGKILL)
    (host.home / "hold").unlink()
    assert [finish(host.start_setup())] * 2 == host.installs()


def test_two_setups_at_once_install_once(host):
    host.add_program("micromamba", INSTALLER)
    (host.home / "hold").touch()
    first = host.start_setup()
    wait_until(host.installs)
    second = host.start_setup()
    assert "waiting for another" in second.stderr.readline()
    (host.home / "hold").unlink()
    assert [finish(first)] == [finish(second)] == host.installs()


def test_micromamba_is_fetched_when_its_checksum_matches(host, release):
    (release / "micromamba-linux-64.sha256").write_text(hashlib.sha256(INSTALLER).hexdigest())
    assert [finish(host.start_setup())] == host.installs()


@pytest.mark.parametrize(
    ("checksum", "message"), [("0" * 64, "does not match"), (None, "could not download")]
)
def test_an_unverified_micromamba_is_neither_run_nor_kept(host, release, checksum, message):
    if checksum:
        (release / "micromamba-linux-64.sha256").write_text(checksum)
    errors = finish(host.start_setup(), status=2)
    assert message in errors
    assert "Install micromamba, mamba or conda" in errors
    assert not host.installs()
    assert [path.suffix for path in host.home.glob(".cache/userbench/micromamba*")] == [".lock"]


@pytest.mark.parametrize("script", ["userbench", "test"])
def test_another_platform_is_told_before_anything_is_installed(host, script):
    host.add_program("uname", b'#!/bin/sh\n[ "$1" = -s ] && echo Darwin || echo arm64\n')
    errors = finish(host.start(ROOT / "scripts" / script), status=2)
    assert "only Linux on x86-64 is supported, and this is Darwin arm64" in errors
    assert not (host.home / ".cache").exists()


@pytest.mark.usefixtures("installed_environments")
@pytest.mark.early
@pytest.mark.slow
def test_the_wrapper_builds_and_runs_in_the_callers_folder_with_its_status(userbench):
    def wrapper(arguments):
        command = [ROOT / "scripts/userbench", *arguments.split()]
        return subprocess.run(command, cwd=userbench.folder, capture_output=True, text=True)

    done = wrapper("run cpu -m tiny.yaml --nwarmup 0 --niter 1 --json -")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == userbench.summary()
    refused = wrapper("run cpu --niter 0")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
