"""A small shop with a dead button, in TypeScript behind a source map, and pages for every kind of step."""

import subprocess
from pathlib import Path

from gsd_debug.lab.browser.installed import find_browser, has_browser

from .suites import need

ESBUILD = Path(__file__).parents[2] / ".tools/tsx/node_modules/.bin/esbuild"
BUILD = f"{ESBUILD} client/main.ts --bundle --sourcemap --outfile=public/bundle.js --log-level=error"

SHOP = {
    ".gitignore": "public/bundle.js*\n__pycache__/\n",
    "server.py": """
        import os
        from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


        class Handler(SimpleHTTPRequestHandler):
            def do_POST(self):
                self.send_response(500 if self.path == "/broken" else 200)
                self.end_headers()
                self.wfile.write(b"no stock" if self.path == "/broken" else b"Paid")

            def log_message(self, *_):
                pass


        server = ThreadingHTTPServer(
            ("127.0.0.1", int(os.environ.get("PORT", 0))), lambda *given: Handler(*given, directory="public")
        )
        print(server.server_port, flush=True)
        server.serve_forever()
    """,
    "client/main.ts": """
        import { totalOf, type Item } from "./prices";

        const items: Item[] = [{ name: "tea 🍵", price: { cents: 250 } }, { name: "gift" }];

        function greet(): void {
          document.querySelector("h1")!.textContent = "Your cart";
        }

        async function pay(): Promise<void> {
          const total = totalOf(items);
          const response = await fetch("/pay", { method: "POST", body: String(total) });
          document.querySelector("#status")!.textContent = await response.text();
        }

        greet();
        document.querySelector("#pay")!.addEventListener("click", pay);
    """,
    "client/prices.ts": """
        export interface Item {
          name: string;
          price?: { cents: number };
        }

        export function totalOf(items: Item[]): number {
          let total = 0;
          for (const item of items) {
            total += item.price!.cents;
          }
          return total;
        }
    """,
    "public/index.html": """
        <!doctype html><meta charset="utf-8"><title>Shop</title>
        <h1></h1><button id="pay">Pay now</button><p id="status"></p><a href="form.html">Details</a>
        <script src="bundle.js"></script>
    """,
    "public/form.html": """
        <!doctype html><meta charset="utf-8"><title>Details</title>
        <form action="done.html">
          <label>Full name <input name="name" value="old"></label>
          <input type="password" placeholder="Password">
          <select name="size"><option value="s">Small<option value="l">Large</select>
          <input type="date" name="day"><input type="checkbox" name="gift" id="gift">
          <button>Send</button>
        </form>
        <button id="off" disabled>Off</button> <button id="spin">Spin</button> <span id="host"></span>
        <div style="position: relative"><button id="under">Under</button>
          <div id="veil" style="position: absolute; inset: 0"></div></div>
        <iframe srcdoc="<button onclick='this.textContent = 6 * 7'>Framed</button>"></iframe>
        <script>
          const shadow = host.attachShadow({ mode: "open" });
          setTimeout(() => (shadow.innerHTML = "<button id=late>Late</button>"), 400);
          host.onclick = function order() {
            const wanted = { size: "l" };
            console.warn("%cOrdering %s", "color: red", "tea", wanted);
            if (confirm("Sure?")) fetch("/broken", { method: "POST" }).then((response) => response.text());
            try {
              JSON.parse("{");
            } catch {}
          };
          spin.onclick = function forever() {
            for (let turns = 0; ; ) turns = 1;
          };
          document.forms[0].onsubmit = function leave() {
            sessionStorage.left = "by the form";
          };
        </script>
    """,
    "public/loader.html": """
        <!doctype html><meta charset="utf-8"><body>
        <script>fetch("late.js").then((response) => response.text()).then((text) => (0, eval)(text));</script>
    """,
    "public/late.js": """
        function setting(name) {
          try {
            return window.settings[name];
          } catch {}
        }
        document.body.innerHTML = `<button>${setting("label") ?? setting("title") ?? "Filter"}</button>`;
        document.body.onclick = function filter() {
          const tabs = {};
          return tabs.first.disabled;
        };
    """,
    "public/done.html": '<!doctype html><meta charset="utf-8"><body><script src="done.js?v=2"></script>',
    "public/done.js": """
        document.body.append(`${decodeURIComponent(location.search)} ${sessionStorage.left}`);
    """,
}
MEND = {"path": "client/prices.ts", "old": "item.price!.cents", "new": "item.price?.cents ?? 0"}


def require_browser():
    need(find_browser() if has_browser() else "chromium")
    need(ESBUILD)


def build(repo):
    subprocess.run(BUILD, shell=True, cwd=repo.root, check=True)
