import json
import os
import subprocess
import sys
from pathlib import Path


def test_the_servers_life_from_the_command_line(tmp_path):
    def server(*arguments):
        command = [Path(sys.executable).with_name("wvsdb"), "server", *arguments]
        environment = {**os.environ, "WVSDB_HOME": str(tmp_path), "WVSDB_URL": f"host={tmp_path}/none"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    def status():
        return json.loads(server("status", "--format", "json").stdout)[0]

    assert not status()["running"]
    try:
        assert "running" in server("start").stderr
        assert server("url").stdout.strip() == status()["url"]
        assert server("psql", "-XAt", "-c", "SELECT count(*) FROM wvsdb.catalog").stdout == "0\n"
    finally:
        assert "has stopped" in server("stop").stderr
    assert not status()["running"]
