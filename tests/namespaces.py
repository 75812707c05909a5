"""Linux network namespaces on one private bridge, which stand in for separate machines."""

import subprocess
from contextlib import ExitStack, contextmanager
from secrets import token_hex

import pytest


def address(machine):
    return f"10.0.0.{machine + 1}"


@contextmanager
def machines(count):
    """Gives `start(machine, *command)`. No namespace has a link to this machine's own network."""
    names = [f"outvote-{token_hex(4)}" for _ in range(count)]
    with ExitStack() as cleanup:
        for name in names:
            try:
                _ip(f"netns add {name}")
            except (OSError, subprocess.CalledProcessError):
                pytest.skip("needs iproute2, and the right to make network namespaces")
            cleanup.callback(_ip, f"netns delete {name}")
        hub = names[0]
        _ip(f"-n {hub} link add net type bridge")
        for machine, name in enumerate(names):
            if machine:
                _ip(f"-n {hub} link add port{machine} type veth peer name net netns {name}")
                _ip(f"-n {hub} link set port{machine} master net up")
            _ip(f"-n {name} address add {address(machine)}/24 dev net")
            _ip(f"-n {name} link set net up")
            _ip(f"-n {name} link set lo up")

        def start(machine, *command, **options):
            words = ["ip", "netns", "exec", names[machine], *map(str, command)]
            process = cleanup.enter_context(subprocess.Popen(words, **options))
            cleanup.callback(process.kill)
            return process

        yield start


def _ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)
