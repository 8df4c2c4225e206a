"""Ends of connections that do not speak HTTP, on loopback.

    peers.py ROLE PORT

Each prints "ready" once it listens, or once its traffic flows.
"""
import asyncio
import itertools
import socket
import sys
import time


def ready():
    print("ready", flush=True)


def resolver(port):
    """Answers each datagram after 80 ms."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", port))
    ready()
    while True:
        question, asker = server.recvfrom(512)
        time.sleep(0.08)
        server.sendto(question, asker)


def log_sink(port):
    """Reads one connection, and never answers."""
    server = socket.create_server(("127.0.0.1", port))
    ready()
    connection, _ = server.accept()
    while connection.recv(4096):
        pass


def log_source(port):
    """Sends bursts of lines, with silences of over a second between them."""
    connection = socket.create_connection(("127.0.0.1", port))
    ready()
    for number in itertools.count(1):
        connection.sendall(b"order %d was shipped\n" % number)
        time.sleep(0.01 if number % 40 else 1.2)


async def chat(connection, period):
    """Sends at its own pace, whatever arrives."""

    async def listen():
        async for _ in connection:
            pass

    listening = asyncio.create_task(listen())
    while not listening.done():
        await connection.send("news")
        await asyncio.sleep(period)


async def websocket_server(port):
    import websockets

    async with websockets.serve(lambda connection: chat(connection, 0.31), "127.0.0.1", port):
        ready()
        await asyncio.Future()


async def websocket_clients(port):
    """One talks more often than the server, one less often, and one hardly at all."""
    import websockets

    periods = 0.07, 0.73, 60
    connections = [await websockets.connect(f"ws://127.0.0.1:{port}") for _ in periods]
    ready()
    await asyncio.gather(*map(chat, connections, periods))


ROLES = resolver, log_sink, log_source, websocket_server, websocket_clients

if __name__ == "__main__":
    with open("/proc/self/comm", "w") as comm:
        comm.write(sys.argv[1])
    result = {role.__name__: role for role in ROLES}[sys.argv[1]](int(sys.argv[2]))
    if result:
        asyncio.run(result)
