// Calls the REST API. A path that starts with a slash is under /v1; any other is under the client's system.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

const UNREACHABLE = "The server cannot be reached. Check that dockcast is running, and your connection.";

/** The server's answer to a call that it did not carry out. */
export class Refusal extends Error {
  /** @param {number} status @param {string} body a problem document, unless a proxy answered */
  constructor(status, body) {
    let detail = `The server answered with status ${status}.`;
    try {
      detail = JSON.parse(body).detail ?? detail;
    } catch {
      // The status is all that there is to say.
    }
    super(detail);
    this.status = status;
  }
}

export class Client {
  #key;
  #signal;
  #system;

  /** @param {string} key @param {AbortSignal} signal ends reads; writes are seen through */
  constructor(key, signal, system = "") {
    this.#key = key;
    this.#signal = signal;
    this.#system = system;
  }

  /** @param {string} slug */
  within(slug) {
    return new Client(this.#key, this.#signal, slug);
  }

  /** @param {string} path @param {Query} query */
  #url(path, query) {
    const url = new URL(path.startsWith("/") ? `v1${path}` : `v1/systems/${this.#system}/${path}`, document.baseURI);
    for (const [name, value] of Object.entries(query)) if (value != null) url.searchParams.set(name, String(value));
    return url;
  }

  /** @param {string} path @param {Query} query @param {RequestInit} request */
  async #fetch(path, query, request) {
    const headers = { authorization: `Bearer ${this.#key}` };
    const response = await fetch(this.#url(path, query), { ...request, headers }).catch((cause) => {
      throw request.signal?.aborted ? cause : new Error(UNREACHABLE, { cause });
    });
    if (!response.ok) throw new Refusal(response.status, await response.text());
    return response;
  }

  /** @param {string} path @param {Query} query @returns {Promise<any>} */
  async get(path, query = {}) {
    return (await this.#fetch(path, query, { signal: this.#signal })).json();
  }

  /** The items of all of a listing's pages. @param {string} path @param {Query} query @returns {Promise<any[]>} */
  async list(path, query = {}) {
    const { items, next } = await this.get(path, query);
    return next == null ? items : items.concat(await this.list(path, { ...query, after: next }));
  }

  /** @param {"POST" | "PUT" | "DELETE"} method @param {string} path @param {object} [body] @returns {Promise<any>} */
  async send(method, path, body) {
    const response = await this.#fetch(path, {}, { method, body: JSON.stringify(body) });
    return response.status === 204 ? null : response.json();
  }

  /**
   * A plain link cannot carry the key, so the file is fetched first.
   * @param {string} name @param {string} path @param {Query} query
   */
  async download(name, path, query) {
    const href = URL.createObjectURL(await (await this.#fetch(path, query, {})).blob());
    Object.assign(document.createElement("a"), { href, download: `${this.#system}-${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /**
   * Uses XMLHttpRequest, because `fetch` does not tell how much has been sent.
   * @param {string} path @param {Query} query @param {File} file @param {(share: number) => void} onProgress
   * @returns {Promise<any>}
   */
  async upload(path, query, file, onProgress) {
    const request = new XMLHttpRequest();
    request.open("POST", this.#url(path, query));
    request.setRequestHeader("authorization", `Bearer ${this.#key}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(file);
    });
    if (request.status === 0) throw new Error(UNREACHABLE);
    if (request.status >= 300) throw new Refusal(request.status, request.responseText);
    return JSON.parse(request.responseText);
  }
}
