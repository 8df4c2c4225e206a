"""Python's HTTP server with a thread for each connection, and the same paths for WSGI.

    shop.py NAME ADDRESS PORT [nagle | compute]

    /sleep/MS, /work/MS   sleeps, or uses that much CPU time
    /naps/COUNT           lets go of the interpreter's lock so many times, for 0.2 ms
    /call/PORT/PATH       calls another service on loopback, over a connection that it keeps
    /resolve/PORT         asks over UDP, from a new socket, as a resolver does
    /commit/FILE          appends to FILE, and calls fsync
    /log/FILE             writes 2 kB to a FIFO
    /pieces/COUNT/MS      answers in so many writes, with that much work before each

The header is always a write of its own. `nagle` leaves Nagle's rule on, as Python does by default.
`compute` adds a thread that always wants the interpreter's lock.
"""
import functools
import http.client
import http.server
import os
import socket
import sys
import threading
import time

mine = threading.local()


def name_thread(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)


def work(ms):
    end = time.thread_time() + float(ms) / 1000
    while time.thread_time() < end:
        sum(range(1000))


def naps(count):
    for _ in range(int(count)):
        time.sleep(0.0002)


def call(target):
    port, _, path = target.partition("/")
    if not hasattr(mine, "backend"):
        mine.backend = http.client.HTTPConnection("127.0.0.1", int(port))
    mine.backend.request("GET", "/" + path)
    mine.backend.getresponse().read()


def resolve(port):
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.connect(("127.0.0.1", int(port)))
        resolver.send(b"where is the stock?")
        resolver.recv(512)


@functools.cache
def opened(path):
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def commit(path):
    os.write(opened(path), bytes(512))
    os.fsync(opened(path))


ACTIONS = {
    "": lambda _: None,
    "sleep": lambda ms: time.sleep(float(ms) / 1000),
    "work": work,
    "naps": naps,
    "call": call,
    "resolve": resolve,
    "commit": commit,
    "log": lambda path: os.write(opened(path), bytes(2048)),
}


def application(environment, start_response):
    action, _, argument = environment["PATH_INFO"][1:].partition("/")
    ACTIONS[action](argument)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        action, _, argument = self.path[1:].partition("/")
        if action == "pieces":
            self.reply(*argument.split("/"))
        else:
            ACTIONS[action](argument)
            self.reply()

    def reply(self, pieces=1, ms=0):
        self.send_response(200)
        self.send_header("Content-Length", 2 * int(pieces))
        self.end_headers()
        for _ in range(int(pieces)):
            work(ms)
            self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    # The inherited one looks its own name up, which may ask a name server.
    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)


def compute():
    name_thread("cruncher")
    while True:
        sum(range(1000))


def main(name, address, port, fault=None):
    name_thread(name)
    Handler.disable_nagle_algorithm = fault != "nagle"
    Server.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = Server((address, int(port)), Handler)
    if fault == "compute":
        threading.Thread(target=compute).start()
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
