// Runs the binary on a data folder and a port of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const BINARY = resolve(process.env.DOCKCAST_BINARY ?? join(import.meta.dirname, "../../../target/debug/dockcast"));
const PATIENCE_MS = 240_000;

/** The first answer of `ask` that is not falsy. */
export async function eventually(what, ask) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const answer = await ask();
    if (answer) return answer;
  }
  assert.fail(`gave up waiting for ${what}`);
}

export class Server {
  /** What it has printed. */
  output = "";
  #child;
  #exit;
  #folder;

  async start(command, ...options) {
    this.#folder = await mkdtemp(join(tmpdir(), "dockcast-browser-"));
    // Under root, PostgreSQL runs as another user, who must be able to enter.
    await chmod(this.#folder, 0o755);
    const data = join(this.#folder, "data");
    // The developer's own settings must not lead a test to a real database or feed.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^(DOCKCAST_|DATABASE_URL)/.test(name)),
    );
    this.#child = spawn(BINARY, [command, "--listen", "127.0.0.1:0", "--data-dir", data, ...options], { env });
    await once(this.#child, "spawn");
    this.#exit = once(this.#child, "exit");
    for (const stream of [this.#child.stdout, this.#child.stderr]) stream.on("data", (text) => (this.output += text));
    const read = (name) => this.waitFor(name, () => readFile(join(data, name), "utf8").catch(() => ""));
    this.url = (await read("server.url")).trim();
    this.key = (await read("operator.key")).trim();
  }

  /** Starts the simulated city, and returns the fragment of the address that it prints. */
  async startDemo(stations) {
    await this.start("demo", "--stations", String(stations));
    return this.waitFor("the address", () => this.output.match(/Dashboard: \S+#(\S+)\n/)?.[1]);
  }

  /** As `eventually`, but it gives up as soon as the server has ended. */
  waitFor(what, ask) {
    return eventually(what, () => {
      assert.equal(this.#child.exitCode ?? this.#child.signalCode, null, `the server ended:\n${this.output}`);
      return ask();
    });
  }

  async stop() {
    this.#child?.kill("SIGTERM");
    await this.#exit;
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true });
  }

  async call(method, path, content) {
    const body = typeof content === "string" ? content : JSON.stringify(content);
    const response = await fetch(`${this.url}/v1/${path}`, {
      method,
      body,
      headers: { authorization: `Bearer ${this.key}` },
    });
    const answer = await response.json();
    assert.ok(response.ok, `${method} ${path}: ${answer.detail}`);
    return answer;
  }

  /** Creates a system, posts `uploads` as pairs of a resource and its content, and adapts if asked to. */
  async system(slug, uploads, { adapted = false } = {}) {
    await this.call("PUT", `systems/${slug}`, { timezone: "America/New_York" });
    for (const [resource, content] of uploads) await this.call("POST", `systems/${slug}/${resource}`, content);
    if (!adapted) return;
    const { id } = await this.call("POST", `systems/${slug}/adaptations`, {});
    await this.waitFor("the adaptation", async () => {
      const job = await this.call("GET", `jobs/${id}`);
      assert.notEqual(job.state, "failed", job.error);
      return job.state === "succeeded";
    });
  }
}
