"""One Ray node on loopback, with one core: `python -m tests.ray_node [HEAD]`.

It prints the cluster's address, and runs until its input closes.
"""

import sys

from ludotheque_training import cluster  # first, since it sets what Ray reads on import

# isort: split
from ray._private.node import Node
from ray._private.parameter import RayParams


def main(head=None):
    settings = RayParams(
        gcs_address=head,
        num_cpus=1,
        num_gpus=0,
        object_store_memory=100 << 20,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        min_worker_port=0,
        max_worker_port=0,
        node_manager_port=0,
        dashboard_agent_listen_port=0,
        # So that the head soon notices a node that has gone.
        _system_config=None if head else {"health_check_period_ms": 500},
    )
    with cluster.without_api_server():
        node = Node(settings, head=head is None)
    print(node.gcs_address, flush=True)
    sys.stdin.read()
    node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
