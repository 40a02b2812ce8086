"""The server's rivals, on the same Starlette, uvicorn and JSON library. They check no token.

python -m bench.server_rivals FASTTEXT-MODEL PORT  # with searchnb's handling of connections
python -m bench.server_rivals stock PORT           # only the constant, on uvicorn as it comes
"""

import gc
import sys

import fasttext
import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bench.rivals import _line
from searchnb.server.connections import LimitedProtocol
from searchnb.server.running import server_options
from searchnb.server.settings import YOUNG_OBJECTS, Settings

CONSTANT = msgspec.json.encode({"commit": 1, "results": [{"label": "财经", "probability": 0.5}]})


def main(path: str, port: str) -> None:
    model, http = (
        (None, "auto") if path == "stock" else (fasttext.load_model(path), LimitedProtocol)
    )

    async def constant(_: Request) -> Response:
        return Response(CONSTANT, media_type="application/json")

    async def classify(request: Request) -> Response:
        """On the event loop, and through the binding itself, to spare fastText all overhead."""
        texts = msgspec.json.decode(await request.body())["texts"]
        best = [model.f.predict(_line(text) + "\n", 1, 0.0, "strict")[0] for text in texts]
        results = [{"label": label[9:], "probability": p} for p, label in best]
        return Response(msgspec.json.encode({"results": results}), media_type="application/json")

    routes = [Route("/constant", constant, methods=["GET", "POST"])]
    routes.append(Route("/api/classify", classify, methods=["POST"]))
    gc.set_threshold(YOUNG_OBJECTS)
    gc.freeze()
    uvicorn.run(Starlette(routes=routes), port=int(port), http=http, **server_options(Settings("")))


if __name__ == "__main__":
    main(*sys.argv[1:])
