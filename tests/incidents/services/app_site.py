"""A WSGI application, and three small programs, on loopback.

    app_site.py ROLE ARGUMENT...

    /session/FILE   takes a shared flock on FILE
    /cached/PORT    asks a cache over a new connection, and does without it after 150 ms

Any other path is answered at once. Each role names its threads, and prints "ready".
"""
import asyncio
import contextlib
import fcntl
import http.client
import itertools
import socket
import socketserver
import sys
import time


def ready():
    print("ready", flush=True)


def application(environment, start_response):
    action, _, argument = environment["PATH_INFO"][1:].partition("/")
    if action == "session":
        with open(argument) as sessions:
            fcntl.flock(sessions, fcntl.LOCK_SH)
    elif action == "cached":
        with socket.socket() as cache, contextlib.suppress(TimeoutError):
            cache.settimeout(0.15)
            cache.connect(("127.0.0.1", int(argument)))
            cache.sendall(b"get basket\r\n")
            cache.recv(512)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


def sweeper(path):
    """Holds an exclusive flock for 150 ms, twice a second."""
    with open(path, "w") as sessions:
        ready()
        while True:
            time.sleep(0.35)
            fcntl.flock(sessions, fcntl.LOCK_EX)
            time.sleep(0.15)
            fcntl.flock(sessions, fcntl.LOCK_UN)


def limiter(port):
    """Answers each line at once, but every tenth with "busy"."""
    numbers = itertools.count(1)

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            for _ in self.rfile:
                self.wfile.write(b"fine" if next(numbers) % 10 else b"busy")

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = True
        request_queue_size = 128

    server = Server(("127.0.0.1", int(port)), Handler)
    ready()
    server.serve_forever()


def event_loop(port, backend_port):
    """Serves HTTP with asyncio. For /report it calls the backend with a client that blocks."""
    backend = http.client.HTTPConnection("127.0.0.1", int(backend_port))

    async def handle(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                if (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET /report "):
                    backend.request("GET", "/sleep/120")
                    backend.getresponse().read()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

    async def serve():
        server = await asyncio.start_server(handle, "127.0.0.1", int(port))
        ready()
        await server.serve_forever()

    asyncio.run(serve())


ROLES = sweeper, limiter, event_loop

if __name__ == "__main__":
    with open("/proc/self/comm", "w") as comm:
        comm.write(sys.argv[1])
    {role.__name__: role for role in ROLES}[sys.argv[1]](*sys.argv[2:])
