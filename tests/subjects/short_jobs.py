"""short_jobs.py CGROUP RATE: short services without end, RATE in each second.

Each has a name, a cgroup below CGROUP and a port that no other has had lately, and answers a few
connections of its own before it exits.
"""

import itertools
import os
import socket
import sys
import time
from pathlib import Path

CONNECTIONS = 5


def work(name, cgroup):
    Path("/proc/self/comm").write_text(name)
    if cgroup:
        (cgroup / "cgroup.procs").write_text("0")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for _ in range(CONNECTIONS):
            with socket.create_connection(listener.getsockname()) as client:
                client.send(b"?")
                with listener.accept()[0] as server:
                    server.send(server.recv(1))
                    client.recv(1)


def run_job(name, cgroup):
    if cgroup:
        cgroup.mkdir()
    if os.fork() == 0:
        work(name, cgroup)
        os._exit(0)
    status = os.wait()[1]
    if cgroup:
        cgroup.rmdir()
    if status:
        sys.exit("a job failed")


def main():
    top, pause = Path(sys.argv[1]), 1 / float(sys.argv[2])
    for number in itertools.count():
        name = f"job-{number}"
        run_job(name, top / f"{name}.service" if number % 2 else None)
        if number == 1:
            print("ready", flush=True)
        time.sleep(pause)


main()
