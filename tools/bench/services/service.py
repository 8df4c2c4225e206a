"""service.py PORT: HTTP on an event loop, with each answer made in a pool of threads."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor

WORKERS = ThreadPoolExecutor(max_workers=4)


def make_response() -> bytes:
    body = json.dumps({"squares": [n * n for n in range(40)]})
    return f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


async def serve_connection(requests: asyncio.StreamReader, responses: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()
    try:
        while True:
            await requests.readuntil(b"\r\n\r\n")
            responses.write(await loop.run_in_executor(WORKERS, make_response))
    except (asyncio.IncompleteReadError, ConnectionError):
        responses.close()


async def listen(port: int) -> None:
    async with await asyncio.start_server(serve_connection, "127.0.0.1", port) as server:
        await server.serve_forever()


asyncio.run(listen(int(sys.argv[1])))
