"""A Ray cluster of a head and two workers that talks to nothing but loopback.

Run as a script, it runs a command against that cluster, kills a worker in the middle of a
batch, and prints what happened as JSON. `command_and_environment` says how to start it.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

# The settings below keep Ray to loopback. In case a later Ray needs more of them, it runs where
# there is no other network; and no process outlives the first in that namespace.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or else Ray still reports, once, that reporting is off.
    "RAY_USAGE_STATS_REPORT_URL": "",
    # On any system, this has Ray take 127.0.0.1 rather than find its route to a public address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_enable_metrics_collection": "0",
    # These two save starting processes that the job never uses.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def command_and_environment(home):
    # Without this file Ray asks the clouds' metadata services where it is, even with usage
    # reporting and the dashboard off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return [*ISOLATED, sys.executable, __file__], SETTINGS | {"HOME": str(home)}


def start_cluster():
    from ray._private.accelerators import get_all_accelerator_resource_names
    from ray.cluster_utils import Cluster

    # A count that is given is not detected.
    accelerators = dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0)
    node = {
        "node_ip_address": "127.0.0.1",
        "num_gpus": 0,
        "resources": accelerators,
        "include_dashboard": False,
        "object_store_memory": 400 << 20,
    }
    cluster = Cluster()

    # A node gives up if its agents are slow to start, as on a busy machine.
    def add_node(tries=4, **own):
        try:
            return cluster.add_node(**node, **own)
        except Exception as error:
            if tries == 1 or "timed out during startup" not in str(error):
                raise
            return add_node(tries - 1, **own)

    add_node(num_cpus=0, no_monitor=True)
    workers = [add_node(num_cpus=3) for _ in range(2)]
    cluster.connect()
    return cluster, {worker.node_id: worker for worker in workers}


def embedders():
    from ray._private.state import actors

    alive = actors(actor_state_name="ALIVE").values()
    return [actor for actor in alive if "Embedder" in actor["ActorClassName"]]


def freeze_in_a_batch(actor):
    """Stops the actor if it has rows in hand, so that the job cannot end without them."""

    def is_busy():
        return b".submit" in Path(f"/proc/{actor['Pid']}/cmdline").read_bytes()

    if is_busy():
        os.kill(actor["Pid"], signal.SIGSTOP)
        if is_busy():
            return True
        os.kill(actor["Pid"], signal.SIGCONT)
    return False


def main(destination, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    cluster, workers = start_cluster()
    job = subprocess.Popen([*command, "--address", cluster.address], stdout=sys.stderr)

    def written():
        return len(list(Path(destination).glob("*.parquet")))

    # With one worker frozen, whatever is written next comes from the other.
    victim, nodes = None, set()
    while not (victim and len(nodes) == 2 and written()):
        if job.poll() is not None:
            sys.exit("the job ended before a worker could be killed")
        actors = embedders()
        nodes |= {actor["Address"]["NodeID"] for actor in actors}
        victim = victim or next(filter(freeze_in_a_batch, actors), None)
        time.sleep(0.05)
    sockets = subprocess.check_output(["ss", "--listening", "--tcp", "-nH"], text=True)
    report = {
        "files_at_kill": written(),
        "listening": [line.split()[3] for line in sockets.splitlines()],
    }
    os.kill(victim["Pid"], signal.SIGKILL)
    cluster.remove_node(workers[victim["Address"]["NodeID"]], allow_graceful=False)
    print(json.dumps(report | {"status": job.wait()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
