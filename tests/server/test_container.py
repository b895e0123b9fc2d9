"""What can be checked of the Docker set-up without a Docker engine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def compose_config(tmp_path_factory):
    no_settings = tmp_path_factory.mktemp("compose") / "empty.env"
    no_settings.touch()
    for command in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            return lambda **variables: subprocess.run(
                [*command, "--env-file", no_settings, "config"],
                cwd=ROOT,
                env={"PATH": os.environ["PATH"], "HOME": str(Path.home()), **variables},
                capture_output=True,
                text=True,
            )
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("Docker Compose is not installed")


def test_compose_has_no_password_of_its_own(compose_config):
    refused = compose_config()
    assert refused.returncode
    assert "WVSDB_PASSWORD" in refused.stderr


def test_compose_publishes_on_loopback_only(compose_config):
    services = yaml.safe_load(compose_config(WVSDB_PASSWORD="p@ss/word").stdout)["services"]
    [port] = [port for service in services.values() for port in service.get("ports", [])]
    assert "127.0.0.1" in str(port)
    assert services["worker"]["environment"]["PGPASSWORD"] == "p@ss/word"
    assert services["worker"]["depends_on"]["server"]["condition"] == "service_healthy"
