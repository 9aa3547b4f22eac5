"""One small shop in each web framework, and a way to send it requests while it runs under probes."""

import http.client
import os
import socket
import time
from contextlib import contextmanager

from gsd_debug.lab.languages.interface.launch import launching
from gsd_debug.lab.languages.interface.probes import Calls, Coverage, Execution, Locals, Operations, ProbeNote
from gsd_debug.lab.languages.probing import attach, collect
from gsd_debug.lab.workspace.view import Command
from gsd_debug.lab.workspace.workspace import open_workspace

from .node import TOOLS
from .suites import need

PYTHON = TOOLS / "web/python/env/bin/python"
PACKAGES = TOOLS / "web/node/node_modules"
RECORDING = [Coverage(), Locals(60), Calls(), Operations()]

# `search` hides a parse error, `report` asks the app itself in a loop, and `slow` both computes and waits.
SHOP_TS = """\
type Filter = { name?: string };

export function parseFilter(text: string): Filter | null {
  const trimmed = text.trim();
  try {
    return JSON.parse(trimmed);
  } catch {
    return null;
  }
}

export async function search(text: string): Promise<[number, string]> {
  const filter = parseFilter(text);
  await new Promise((resume) => setTimeout(resume, 1));
  if (!filter) {
    return [500, 'no filter'];
  }
  return [200, `found ${filter.name}`];
}

export async function report(): Promise<string> {
  for (const id of [11, 12, 13]) {
    const url = `http://127.0.0.1:${process.env.PORT}/price/${id}`;
    await (await fetch(url, { headers: { 'user-agent': 'gsd-ready' } })).text();
  }
  return 'reported';
}

function crunch(until: number): number {
  let sum = 0;
  while (Date.now() < until) for (let step = 0; step < 1e5; step++) sum += Math.sqrt(step);
  return sum;
}

async function rest(): Promise<void> {
  await new Promise((resume) => setTimeout(resume, 150));
}

export async function slow(): Promise<string> {
  crunch(Date.now() + 400);
  await rest();
  return 'done';
}

export function spin(): string {
  let turns = 0;
  for (;;) turns = (turns + 1) % 7;
}
"""
EXPRESS = {
    "shop.ts": SHOP_TS,
    "server.ts": """\
import express from 'express';
import { report, search, slow, spin } from './shop';

const app = express();
app.get('/search', async (request, response) => {
  const [status, text] = await search(String(request.query.q));
  response.status(status).send(text);
});
app.get('/report', async (_, response) => response.send(await report()));
app.get('/slow', async (_, response) => response.send(await slow()));
app.get('/spin', (_, response) => response.send(spin()));
app.use((_, response) => {
  response.send('fine');
});
app.listen(Number(process.env.PORT), '127.0.0.1');
""",
}
FASTIFY = {
    "package.json": '{"type": "module"}',
    "shop.ts": SHOP_TS,
    "server.ts": """\
import Fastify from 'fastify';
import { report, search } from './shop.ts';

const app = Fastify();
app.get('/search', async (request, reply) => {
  const [status, text] = await search(request.query.q);
  return reply.code(status).send(text);
});
app.get('/report', () => report());
app.get('/*', async () => 'fine');
await app.listen({ port: Number(process.env.PORT), host: '127.0.0.1' });
""",
}
NEXT = {
    "package.json": "{}",
    # The packages are linked in from elsewhere, and Turbopack stays inside its root.
    "next.config.js": "module.exports = { turbopack: { root: '/' } };\n",
    "shop.ts": SHOP_TS,
    "app/[[...path]]/route.js": """\
import { report, search } from '../../shop';

export async function GET({ nextUrl }) {
  if (nextUrl.pathname === '/report') return new Response(await report());
  if (nextUrl.pathname !== '/search') return new Response('fine');
  const [status, text] = await search(nextUrl.searchParams.get('q'));
  return new Response(text, { status });
}
""",
}

SHOP_PY = """\
import json, os, time, urllib.request

def parse_filter(text):
    trimmed = text.strip()
    try:
        return json.loads(trimmed)
    except ValueError:
        return None

def search(text):
    found = parse_filter(text)
    if not found:
        return 500, "no filter"
    return 200, f"found {found['name']}"

def report():
    for item in (11, 12, 13):
        url = f"http://127.0.0.1:{os.environ['PORT']}/price/{item}"
        urllib.request.urlopen(urllib.request.Request(url, headers={"User-Agent": "gsd-ready"})).read()
    return "reported"

def crunch(until):
    while time.monotonic() < until:
        sum(range(1000))

def rest():
    time.sleep(0.15)

def slow():
    crunch(time.monotonic() + 0.4)
    rest()
    return "done"

def spin():
    turns = 0
    while True:
        time.sleep(0.01)

def answer(name, text):
    if name == "search":
        return search(text)
    return 200, {"report": report, "slow": slow, "spin": spin}.get(name, lambda: "fine")()
"""
FLASK = {
    "shop.py": SHOP_PY,
    "app.py": """\
import os
from flask import Flask, request
from shop import answer

app = Flask(__name__)

@app.get("/")
@app.get("/<path:name>")
def page(name=""):
    status, text = answer(name, request.args.get("q"))
    return text, status

app.run(port=int(os.environ["PORT"]))
""",
}
FASTAPI = {
    "shop.py": SHOP_PY,
    "app.py": """\
from fastapi import FastAPI, Response
from shop import answer

app = FastAPI()

@app.get("/{name:path}")
def page(name: str, q: str = ""):
    status, text = answer(name, q)
    return Response(text, status)
""",
}
DJANGO = {
    "shop.py": SHOP_PY,
    "settings.py": 'SECRET_KEY = "x"\nDEBUG = True\nROOT_URLCONF = "urls"\n',
    "urls.py": """\
from django.http import HttpResponse
from django.urls import re_path
from shop import answer

def page(request, name):
    status, text = answer(name, request.GET.get("q"))
    return HttpResponse(text, status=status)

urlpatterns = [re_path("(.*)", page)]
""",
}
STANDARD_LIBRARY = {
    "shop.py": SHOP_PY,
    "app.py": """\
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote
from shop import answer

class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, text = self.path[1:].partition("?q=")
        status, text = answer(name, unquote(text))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Pages).serve_forever()
""",
}
OWN_HANDLER = STANDARD_LIBRARY | {
    "app.py": STANDARD_LIBRARY["app.py"].replace(
        "class Pages(BaseHTTPRequestHandler):\n    def do_GET(self):\n",
        """\
class Versioned:
    def __init_subclass__(cls, version):
        cls.server_version = version

class Pages(BaseHTTPRequestHandler, Versioned, version="shop"):
    def handle_one_request(self):
        self.raw_requestline = self.rfile.readline()
        if not self.parse_request():
            return
""",
    )
}
GOOD, BAD = "/search?q=%7B%22name%22:%22tea%22%7D", "/search?q=%7Btea"


def with_frameworks(repo, files):
    need(PYTHON)
    need(PACKAGES / ".bin/next")
    repo.commit({**files, ".gitignore": "node_modules\n.next\n__pycache__\n"})
    os.symlink(PACKAGES, repo.root / "node_modules")
    return repo


def free_port():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


class Served:
    def __init__(self, port, launch, service):
        self.port, self.launch, self.service = port, launch, service

    def get(self, path, timeout=120, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)
        try:
            connection.request("GET", path, headers={name.replace("_", "-"): text for name, text in headers.items()})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def wait(self):
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.get("/", user_agent="gsd-ready")
            except ConnectionError:
                assert time.monotonic() < deadline, self.service.output()
                time.sleep(0.05)

    def measured(self):
        """Straight after a response, so that a record which is written late is missed."""
        measured = collect(self.launch)
        assert [each for each in measured if isinstance(each, ProbeNote) and each.reason == "failed"] == []
        return measured

    def requests(self):
        return [each for each in self.measured() if isinstance(each, Execution) and each.request]


@contextmanager
def serving(project, command, probes, **env):
    port = free_port()
    plain = Command(command, env={"PORT": str(port), "NEXT_TELEMETRY_DISABLED": "1", **env})
    with (
        open_workspace(project, sandbox="off") as workspace,
        workspace.view() as view,
        launching(view.root, plain) as launch,
    ):
        launch.serves = True
        attach(launch, probes)
        served = Served(port, launch, view.start(launch.dressed()))
        try:
            served.wait()
            yield served
        finally:
            served.service.stop()
