/** Talks to the server. Paths are relative, so the page also works below a proxy's prefix. */

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the server did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const wasCancelled = (error) => error instanceof DOMException && error.name === "AbortError";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * @param {string} path
 * @param {Query} query Empty values are left out.
 */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

/**
 * @template T
 * @param {Promise<T>} transfer
 */
const overNetwork = (transfer) =>
  transfer.catch((error) => {
    throw wasCancelled(error) ? error : new ApiError(0, String(error));
  });

/**
 * @param {string} path
 * @param {object | undefined} body A file goes as it is, anything else as JSON. Without one, GET.
 * @param {AbortSignal} [signal]
 */
async function request(path, body, signal) {
  const isFile = body instanceof Blob;
  const sending = body && {
    method: "POST",
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  };
  const response = await overNetwork(fetch(path, { ...sending, signal }));
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  throw new ApiError(response.status, problem?.error ?? response.statusText);
}

/**
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function get(path, query = {}, signal = undefined) {
  return overNetwork((await request(withQuery(path, query), undefined, signal)).json());
}

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function post(path, body, signal) {
  return overNetwork((await request(path, body, signal)).json());
}

/** @param {ReadableStream<any>} stream */
async function* pieces(stream) {
  const reader = stream.getReader();
  for (;;) {
    const { done, value } = await overNetwork(reader.read());
    if (done) return;
    yield value;
  }
}

/** @typedef {(done: number, total: number | null) => void} OnProgress */

const LINE_BREAK = 10;

/**
 * Long work. The server sends a line of JSON now and then, and stops if the request is aborted.
 * A result that has a `size` is followed by that many bytes, which become its `file`.
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @param {OnProgress} [onProgress]
 * @returns {Promise<any>}
 */
export async function work(path, body, signal, onProgress) {
  const stream = /** @type {ReadableStream} */ ((await request(path, body, signal)).body);
  /** @type {Uint8Array<ArrayBuffer>[]} */
  let parts = [];
  let result;
  for await (let piece of pieces(stream)) {
    while (!result && piece.includes(LINE_BREAK)) {
      const end = piece.indexOf(LINE_BREAK);
      const news = JSON.parse(await new Blob([...parts, piece.subarray(0, end)]).text());
      [parts, piece, result] = [[], piece.subarray(end + 1), news.result];
      if (news.error) throw new ApiError(400, news.error);
      if (!result) onProgress?.(news.done, news.total);
    }
    parts.push(piece);
  }
  const file = new Blob(parts, { type: "application/octet-stream" });
  if (!result || file.size !== (result.size ?? 0)) throw new ApiError(0, "the reply was cut short");
  return { ...result, file };
}
