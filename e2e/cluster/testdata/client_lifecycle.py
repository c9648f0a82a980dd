"""Drives a connector from its creation to its deletion with kafka-connect-py. Usage: client_lifecycle.py WORKER_URL FOLDER"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from kafka_connect import KafkaConnect
from requests import HTTPError

NAME = "driven"
client = KafkaConnect(url=sys.argv[1])
source = Path(sys.argv[2]) / "in.txt"


def eventually(read: Callable[[], object], want: object) -> None:
    deadline = time.monotonic() + 90
    while True:
        try:
            got = read()
        except HTTPError as error:
            got = error
        if got == want:
            return
        assert time.monotonic() < deadline, f"got {got!r}, want {want!r}"
        time.sleep(0.1)


def states() -> list[str]:
    status = client.get_connector_status(NAME)
    return [status["connector"]["state"], *(task["state"] for task in status["tasks"])]


def refusal(call: Callable[[], object]) -> int:
    try:
        call()
    except HTTPError as error:
        return error.response.status_code
    return 0


assert int(client.get_cluster_info()["version"].split(".")[0]) >= 4
plugin = next(p["class"] for p in client.list_connector_plugins() if "FileStreamSource" in p["class"])
config = {"connector.class": plugin, "name": NAME, "file": str(source), "topic": "driven-lines"}
assert client.validate_connector_config(plugin, config)["error_count"] == 0
assert client.validate_connector_config(plugin, config | {"tasks.max": "0"})["error_count"] == 1

source.mkdir()  # The task fails until this is a file.
assert client.create_connector({"name": NAME, "config": config})["config"] == config
assert refusal(lambda: client.create_connector({"name": NAME, "config": config})) == 409
eventually(states, ["RUNNING", "FAILED"])
source.rmdir()
source.write_text("one\n")
assert client.restart_connector(NAME, include_tasks=True, only_failed=True)["tasks"][0]["state"] == "RESTARTING"
eventually(states, ["RUNNING", "RUNNING"])
eventually(lambda: client.list_connector_topics(NAME), {NAME: {"topics": ["driven-lines"]}})

client.update_connector(NAME, config | {"batch.size": "5"})
eventually(lambda: client.list_connector_tasks(NAME)[0]["config"].get("batch.size"), "5")
assert client.get_connector(NAME)["config"] == client.get_connector_config(NAME) == config | {"batch.size": "5"}
client.restart_connector(NAME)
client.restart_connector_task(NAME, 0)
eventually(lambda: client.get_connector_task_status(NAME, 0)["state"], "RUNNING")

client.pause_all_connectors(pattern="^driv")
eventually(states, ["PAUSED", "PAUSED"])
assert list(client.list_connectors(expand="status", state="paused")) == [NAME]
client.stop_connector(NAME)
eventually(states, ["STOPPED"])
client.reset_connector_topics(NAME)
eventually(lambda: client.list_connector_topics(NAME), {NAME: {"topics": []}})
client.resume_connector(NAME)
eventually(states, ["RUNNING", "RUNNING"])

client.delete_connector(NAME)
assert client.list_connectors() == []
assert refusal(lambda: client.get_connector_status(NAME)) == 404
