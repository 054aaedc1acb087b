"""The faults around the processes: in the network, the disks and the clocks."""

import os
import time
from contextlib import suppress
from functools import partial

import httpx

from tests.faults.client import PatientApi
from tests.faults.cluster import Cluster
from tests.faults.machinery import PATIENCE, slowly
from tests.faults.storm import Kind
from tests.support.packages import manifest, zipped
from tests.support.programs import wait_for

HOUR = 3600


class Surroundings:
    def __init__(self, deployment, workload, facts):
        self.deployment, self.workload, self.facts = deployment, workload, facts
        self.api = PatientApi(deployment.urls, workload.token)
        self.impossible = {}  # the kinds that this machine cannot inject, each with the reason

    def kinds(self, *, long):
        site, kinds = self.deployment, {}
        for link in site.links:
            kinds[f"cut {link}"] = Kind(partial(self.cut, link), {link})
            kinds[f"stall {link}"] = Kind(partial(self.stall, link), {link})
            if long:
                # A kill of the worker would mend a connection that it never gives up by itself.
                needs = {link, "worker"} if link.endswith("broker") else {link}
                kinds[f"silence {link}"] = Kind(partial(self.silence, link), needs)
        for name, disk, kind in [
            ("the database", site.database_disk, Kind(self.fill_database_disk, {"database"})),
            ("the packages", site.package_disk, Kind(self.fill_package_disk, {"packages"})),
            ("a robot", site.robot_disks["robot1"], Kind(self.fill_robot_disk, {"agents"})),
        ]:
            if disk.refusal:
                self.impossible[f"full disk under {name}"] = disk.refusal
            else:
                kinds[f"full disk under {name}"] = kind
        for way, sign in {"forwards": 1, "backwards": -1}.items():
            kinds[f"a server's clock jumps {way}"] = Kind(partial(self.jump_server, sign), {"clocks"})
            kinds[f"a robot's clock jumps {way}"] = Kind(partial(self.jump_robot, sign), {"clocks"})
        return kinds

    def cut(self, link, chance):
        relay = _one_of(self.deployment.links[link], chance)
        with relay.cutting():
            self._until_it_hurts(link, relay, chance)

    def stall(self, link, chance):
        relay = _one_of(self.deployment.links[link], chance)
        with relay.stalled():
            self._until_it_hurts(link, relay, chance)

    def silence(self, link, chance):
        """New connections work again after a while. The old ones never do, and nobody is told."""
        relay = _one_of(self.deployment.links[link], chance)
        with relay.stalled():
            self._until_it_hurts(link, relay, chance)
            relay.silence()
        if link == "robot-web":
            self.facts["silences"][_one_of(self.deployment.robots, chance).name] += 1
            time.sleep(30)  # Each costs a robot up to a minute, and some must be left to work.
        elif link.endswith("database"):
            time.sleep(20)  # PostgreSQL keeps the locks of a silent session for so long.
        elif link.endswith("broker"):
            self.deployment.wait_for_heartbeats()

    def fill_database_disk(self, chance):
        self.facts["full_database_disks"] += 1
        with self.deployment.database_full():
            time.sleep(2 + 3 * chance)

    def fill_package_disk(self, chance):
        content = zipped(
            {"pyproject.toml": manifest(version="0.1"), "main.py": "", "data": os.urandom(2**18)}
        )

        def answered():
            with suppress(httpx.TransportError):
                answer = self.api.nodes[0].post("packages/", files={"file": ("big.zip", content.getvalue())})
                return answer.json().get("code") != "database_unavailable" and answer
            return None

        with self.deployment.package_disk.full():
            answer = wait_for(slowly(answered), PATIENCE)
            time.sleep(3 * chance)
        assert answer.status_code == 503 and "No space left" in answer.json()["detail"], answer.text

    def fill_robot_disk(self, chance):
        name, disk = _one_of(list(self.deployment.robot_disks.items()), chance)
        self.facts["jobs_hit"][name] += 1
        with disk.full():
            time.sleep(2 + 4 * chance)

    def jump_server(self, sign, chance):
        """A cluster goes by its database's clock. `up` has only its own, so a step back is a wait."""
        site = self.deployment
        if isinstance(site, Cluster):
            site.clocks[_one_of(site.servers, chance).name].jump(sign * int(HOUR * (1 + chance)))
        else:
            site.clock.jump(150 if sign > 0 and chance > 0.8 else sign * int(2 + 6 * chance))

    def jump_robot(self, sign, chance):
        site = self.deployment
        site.clocks[_one_of(site.robots, chance).name].jump(sign * int(HOUR * (1 + chance)))

    def _until_it_hurts(self, link, relay, chance):
        """A fault that met no traffic would not be one."""
        hits = relay.hits
        if link == "worker-receiver":
            self.workload.alerts.send_a_test()
        wait_for(lambda: relay.hits > hits, PATIENCE)
        time.sleep(0.5 + 2 * (chance * 100 % 1))


def _one_of(choices, chance):
    return choices[int(chance * len(choices))]
