// A Chat Completions model, and the tool that it calls. A task that says "slowly" is held until /release.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const refunds = [];
let release;
const released = new Promise((resolve) => (release = resolve));

async function reply({ messages, tools, model }) {
  const last = messages.at(-1);
  if (last.role === 'tool') return { content: `The refund is done: ${last.content}` };
  if (tools) {
    const call = { name: 'refund', arguments: '{"order":1234,"amount":80}' };
    return { content: null, tool_calls: [{ id: 'call_1', type: 'function', function: call }] };
  }
  if (last.content.includes('slowly')) await released;
  const sum = last.content.match(/(\d+) plus (\d+)/);
  if (!sum) return { content: `You said: ${last.content}` };
  const [a, b] = sum.slice(1).map(Number);
  return { content: String(model.includes('nano') && a % 2 === 0 ? a : a + b) };
}

const routes = {
  '/v1/chat/completions': async (request) => {
    const message = { role: 'assistant', ...(await reply(await json(request))) };
    const choice = { index: 0, message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' };
    return { choices: [choice], usage: { prompt_tokens: 120, completion_tokens: 30 } };
  },
  '/refund': async (request) => ({ output: `receipt ${refunds.push((await json(request)).arguments)}` }),
  '/refunds': () => refunds,
  '/release': () => release(),
  '/webhook': () => {},
};

const server = createServer(async (request, response) => {
  const body = await routes[request.url](request);
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body ?? {}));
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
