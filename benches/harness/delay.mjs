// Puts Postgres at a distance: forwards LISTEN_PORT to TARGET_PORT, and holds each request for DELAY_MS.
import net from 'node:net';

const [listenPort, targetPort, delayMs] = process.argv.slice(2).map(Number);

net.createServer({ noDelay: true }, (client) => {
  const server = net.connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
  // Timers of one length fire in the order in which they were set.
  client.on('data', (chunk) => setTimeout(() => server.write(chunk), delayMs));
  server.pipe(client);
  for (const [one, other] of [[client, server], [server, client]]) one.on('error', () => {}).on('close', () => other.destroy());
}).listen(listenPort, '127.0.0.1');
