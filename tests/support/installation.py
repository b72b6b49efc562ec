"""The `headwater` command as real processes."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.services import free_port, wait_until


class Installation:
    def __init__(self, folder, **environment):
        self.folder, self._started = folder, []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DJANGO_", "DATABASE_"))}
        self.environment = inherited | {"HEADWATER_DATA_DIR": str(folder / "data")} | environment

    def start(self, *words):
        out, err = (tempfile.NamedTemporaryFile(dir=self.folder, delete=False) for _ in range(2))  # noqa: SIM115
        command = [sys.executable, "-m", "headwater", *map(str, words)]
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=out, stderr=err)
        process.output = lambda: Path(out.name).read_text(encoding="utf-8")
        process.errors = lambda: Path(err.name).read_text(encoding="utf-8")
        self._started.append(process)
        return process

    def call(self, *words, status=0):
        process = self.start(*words)
        assert process.wait(timeout=180) == status, process.errors()
        assert "Traceback" not in process.errors()
        return process

    def lines(self, *words, status=0):
        return [json.loads(line) for line in self.call(*words, "--json", status=status).output().splitlines()]

    def file(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def serve(self, *words, port=None):
        """The server's process, with the `url` that it listens on and the `link` that it printed."""
        port = port or free_port()
        process = self.start("serve", "--port", port, *words)
        link = wait_until(lambda: re.search(r"http\S+", process.output()) or process.poll() is not None)
        assert process.poll() is None, process.errors()
        process.url, process.link = f"http://127.0.0.1:{port}", link[0]
        return process

    def close(self):
        for process in self._started:
            process.terminate()
        for process in self._started:
            process.wait()
