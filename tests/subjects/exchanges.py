"""Both ends of a few exchanges.

serve tcp|tcp6|PATH            prints its address, and answers each line in a thread for each connection
resolve                        prints its UDP port, and answers each datagram after 60 ms
ask ADDRESS COUNT LINE         sends the line so many times, and prints each latency in nanoseconds
hold ADDRESS COUNT LINE        on so many connections: one quick exchange, the line, and "ready"
beat                           prints its address, and pings three clients every 1.4 s from one event loop
pong ADDRESS                   is those clients, and prints a line for each round of pings

A line is "quick", "sleep MS", "work MS", "resolve PORT", "call ADDRESS" or "hang".
"""

import select
import socket
import sys
import threading
import time


def connect(address):
    if address.startswith("/"):
        peer = socket.socket(socket.AF_UNIX)
        peer.connect(address)
        return peer
    host, _, port = address.rpartition(":")
    return socket.create_connection((host.strip("[]"), int(port)))


def exchange(peer, line):
    start = time.monotonic_ns()
    peer.sendall(line.encode())
    peer.recv(64)
    return time.monotonic_ns() - start


def work(ms):
    end = time.thread_time() + int(ms) / 1000
    while time.thread_time() < end:
        pass


def ask_resolver(port):
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.sendto(b"?", ("127.0.0.1", int(port)))
        peer.recv(64)


def call(address):
    with connect(address) as peer:
        exchange(peer, "sleep 60")


HANDLERS = {
    "quick": lambda _: None,
    "sleep": lambda ms: time.sleep(int(ms) / 1000),
    "work": work,
    "resolve": ask_resolver,
    "call": call,
    "hang": lambda _: threading.Event().wait(),
}


def answer(client):
    with client:
        while line := client.recv(4096):
            name, _, argument = line.decode().partition(" ")
            HANDLERS[name](argument)
            client.sendall(b"done")


def serve(where):
    if where == "tcp":
        listener = socket.create_server(("127.0.0.1", 0))
        where = f"127.0.0.1:{listener.getsockname()[1]}"
    elif where == "tcp6":
        listener = socket.create_server(("::1", 0), family=socket.AF_INET6)
        where = f"[::1]:{listener.getsockname()[1]}"
    else:
        listener = socket.create_server(where, family=socket.AF_UNIX)
    print(where, flush=True)
    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],)).start()


def resolve():
    server = socket.socket(type=socket.SOCK_DGRAM)
    # A server binds a port of its own choosing, so this asks for a free one first.
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    server.bind(address)
    print(server.getsockname()[1], flush=True)
    while True:
        client = server.recvfrom(64)[1]
        time.sleep(0.06)
        server.sendto(b"!", client)


def ask(address, count, line):
    with connect(address) as peer:
        for _ in range(int(count)):
            print(exchange(peer, line))


def hold(address, count, line):
    peers = [connect(address) for _ in range(int(count))]
    for peer in peers:
        exchange(peer, "quick")
        peer.sendall(line.encode())
    print("ready", flush=True)
    threading.Event().wait()


def beat():
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
    clients = {client.fileno(): client for client in (listener.accept()[0] for _ in range(3))}
    loop = select.epoll()
    for client in clients.values():
        loop.register(client, select.EPOLLIN)
    while True:
        for client in clients.values():
            client.sendall(b"ping")
        while ready := loop.poll(1.4):
            if not all(clients[fd].recv(64) for fd, _ in ready):
                return


def pong(address):
    peers = [connect(address) for _ in range(3)]
    while all(peer.recv(64) and peer.send(b"pong") for peer in peers):
        print("pinged", flush=True)


MODES = {"serve": serve, "resolve": resolve, "ask": ask, "hold": hold, "beat": beat, "pong": pong}
MODES[sys.argv[1]](*sys.argv[2:])
