"""moto's S3 server on loopback, and settings with which no client can look elsewhere."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import s3fs

KEY, SECRET = "DUMMYKEYFORTESTS", "dummy-secret-for-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def pointed_at(port):
    """Within this block, every S3 client has that endpoint and dummy credentials."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [*os.environ]:
            if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "ACCESS_KEY_ID": KEY,
            "SECRET_ACCESS_KEY": SECRET,
            "REGION": "us-east-1",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
            "MAX_ATTEMPTS": "1",
        }
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            yield
        finally:
            s3fs.S3FileSystem.clear_instance_cache()


@contextmanager
def running_s3():
    """Its file system, with the empty bucket `lake`."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with pointed_at(port), subprocess.Popen(command, **quiet) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.05)
            store = s3fs.S3FileSystem(use_listings_cache=False)
            store.mkdir("lake")
            yield store
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
