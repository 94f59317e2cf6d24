"""Starts a Ray cluster of its own, and leaves in the middle of a window."""

import socket
import sys

import autoprof
import ray

# Ray asks the clouds' metadata services where it runs, which must not leave this machine.
assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it in a network namespace"


@ray.remote(num_cpus=0)
class Policy:
    def __init__(self):
        import torch

        self.layer, self.batch = torch.nn.Linear(8, 2), torch.ones(4, 8)

    def work(self, step):
        with autoprof.range(f"learn {step}"):
            self.layer(self.batch).sum().backward()


@ray.remote(num_cpus=0)
class Server:
    async def work(self, step):
        with autoprof.range(f"serve {step}"):
            pass


ray.init(
    address="local",
    num_cpus=1,
    include_dashboard=False,
    object_store_memory=80 << 20,
    _node_ip_address="127.0.0.1",
    _temp_dir=sys.argv[1],
)
workers = {
    "policy": [Policy.remote(), Policy.remote()],
    "generation": [Server.remote()],
    "reward": [Server.remote()],
}
driver = autoprof.Driver(workers, steps="2:4,6:100", only_workers="pol*,*gen*")
for step in range(1, 8):
    driver.step(step)
    ray.get([actor.work.remote(step) for actors in workers.values() for actor in actors])
