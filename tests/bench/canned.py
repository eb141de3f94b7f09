"""A server on loopback that drops what is put to it, and gives canned replies after 20 ms."""

import asyncio
import multiprocessing
import os
import re
import socket

LATENCY, BLOCK = 0.02, 1 << 20


class Canned:
    """Starts, and becomes AWS's endpoint. `answer` gives the reply to the body of a request that is
    no PUT. `puts` and `put_bytes` count the others."""

    def __init__(self, answer):
        self.answer = answer
        self.puts, self.put_bytes = multiprocessing.RawValue("q"), multiprocessing.RawValue("q")
        listener = socket.create_server(("127.0.0.1", 0))
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        forking = multiprocessing.get_context("fork")
        forking.Process(target=lambda: asyncio.run(self._serve(listener)), daemon=True).start()

    async def _serve(self, listener):
        server = await asyncio.start_server(self._converse, sock=listener, backlog=512, limit=BLOCK)
        await server.serve_forever()

    async def _converse(self, reader, writer):
        while True:
            try:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
            except (asyncio.IncompleteReadError, ConnectionError):
                return writer.close()
            if b"expect: 100-continue" in head:
                writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            length = re.search(rb"content-length: *([0-9]+)", head)
            size, reply = int(length[1]) if length else 0, b""
            if head.startswith(b"put "):
                for done in range(0, size, BLOCK):
                    await reader.readexactly(min(size - done, BLOCK))
                self.puts.value += 1
                self.put_bytes.value += size
            else:
                reply = self.answer(await reader.readexactly(size))
            await asyncio.sleep(LATENCY)
            start = b'HTTP/1.1 200 OK\r\nETag: "0"\r\nContent-Length: %d\r\n\r\n' % len(reply)
            writer.write(start + reply)
