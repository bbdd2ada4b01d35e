// The script's side of the sandbox. A call on `ctx` only queues a request: the host takes the queue,
// carries the requests out, and settles them in the order in which they were made.
{
  let requests = [];
  let ending = null;
  const waiting = [];

  const request = (body) =>
    new Promise((resolve, reject) => {
      requests.push(body);
      waiting.push({ resolve, reject });
    });

  const expectText = (value, what) => {
    if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeof value}`);
    return value;
  };

  const defaultsOf = (schema) =>
    Object.fromEntries(Object.entries(schema?.properties ?? {}).map(([name, option]) => [name, option.default]));

  const contextFor = (run, script) => ({
    ...run,
    options: { ...defaultsOf(script.options), ...run.options },
    async prompt(text, { after, schema, ...settings } = {}) {
      const plain = schema === null;
      const prompt = { ...settings, text: expectText(text, "a prompt"), after: after?.id, schema, plain };
      return request({ prompt });
    },
    async check(text) {
      return request({ check: expectText(text, "the text to check") });
    },
    step(type, content = "", details = {}) {
      const text = typeof content === "string" ? content : JSON.stringify(content);
      requests.push({ step: { ...details, type: expectText(type, "a step's type"), content: text } });
    },
  });

  // Cutting a string can split an emoji, and half of one is not valid JSON text.
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

  globalThis.host = {
    // Replay must take the same path, so time stands still and chance is seeded.
    fix(now, seed) {
      globalThis.Date = new Proxy(Date, {
        apply: (RealDate) => new RealDate(now).toString(),
        construct: (RealDate, given) => new RealDate(...(given.length ? given : [now])),
      });
      Date.now = () => now;
      Math.random = () => {
        seed = (seed * 48271) % 2147483647;
        return seed / 2147483647;
      };
    },

    start(script, run) {
      (async () => script.default(contextFor(JSON.parse(run), script)))().then(
        (value) => (ending = { returned: value ?? null }),
        (error) => {
          const message = `${error ?? "nothing was thrown, or memory ran out"}`;
          ending = { threw: { message, stack: `${error?.stack ?? ""}`, cause: error?.runError } };
        },
      );
    },

    settle(outcome) {
      const { Ok: value, Err: runError } = JSON.parse(outcome);
      const { resolve, reject } = waiting.shift();
      if (runError) reject(Object.assign(new Error(runError.message), { code: runError.code, runError }));
      else resolve(value);
    },

    take() {
      const progress = JSON.stringify({ requests, ending }, wellFormed);
      requests = [];
      return progress;
    },
  };
}
