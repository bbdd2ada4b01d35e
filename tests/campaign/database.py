"""A Postgres of the campaign's own, with TLS or PgBouncer in front if asked for."""

import asyncio
import glob
import os
import pwd
import shlex
import shutil
import signal
import socket
import subprocess

import asyncpg


def free_port():
    """One below the range of clients' own ports, so that it stays free over a restart."""
    for port in range(20_000 + os.getpid() % 100 * 100, 32_000):
        with socket.socket() as probe:
            if port not in free_port.taken and probe.connect_ex(("127.0.0.1", port)) != 0:
                free_port.taken.add(port)
                return port
    raise RuntimeError("no port is free")


free_port.taken = set()


def program(name):
    return shutil.which(name) or max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))


class Database:
    def __init__(self, folder, tls, pgbouncer):
        self.folder, self.tls = folder / "postgres", tls
        self.own_port = free_port()
        self.port = free_port() if pgbouncer else self.own_port
        self.server = self.pooler = None
        self.folder.mkdir()
        self.log = open(folder / "postgres.log", "w")
        # Neither Postgres nor PgBouncer runs as root.
        self.account = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        os.chown(self.folder, self.account.pw_uid, -1)

    def url(self, port, host="localhost"):
        checked = f"sslmode=verify-full&sslrootcert={self.folder}/ca.crt"
        return f"postgres://app@{host}:{port}/postgres?{checked if self.tls else 'sslmode=disable'}"

    def spawn(self, *command):
        return subprocess.Popen(
            command, user=self.account.pw_uid, cwd=self.folder, stdout=self.log, stderr=self.log
        )

    def run(self, command):
        name, *arguments = shlex.split(command)
        assert self.spawn(program(name), *arguments).wait() == 0, f"{name} failed"

    async def create(self):
        self.run("initdb -D data -U app -A trust -E UTF8 --no-locale --no-sync")
        if self.tls:
            self.require_tls()
        await self.start()
        if self.port != self.own_port:
            await self.start_pooler()

    def require_tls(self):
        new = "openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        self.run(f"{new} -subj /CN=campaign -keyout ca.key -out ca.crt")
        self.run(
            f"{new} -subj /CN=localhost -keyout data/server.key -out data/server.crt"
            " -CA ca.crt -CAkey ca.key"
            " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
        )
        (self.folder / "data/pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 trust\n")

    async def start(self):
        settings = ["-h", "127.0.0.1", "-p", str(self.own_port), "-k", "", "-c", f"ssl={self.tls}"]
        self.server = self.spawn(program("postgres"), "-D", "data", *settings)
        await self.until_answering(self.own_port)

    async def start_pooler(self):
        (self.folder / "users.txt").write_text('"app" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.own_port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\n"
            "max_prepared_statements = 200\ndefault_pool_size = 8\nserver_login_retry = 1\n"
            "server_round_robin = 1\nlog_connections = 0\nlog_disconnections = 0\n"
        )
        # It drops root itself, after reading its libraries from wherever they are.
        user = ["-u", self.account.pw_name] if os.getuid() == 0 else []
        command = [*shlex.split(os.environ["PGBOUNCER"]), *user, "pgbouncer.ini"]
        self.pooler = subprocess.Popen(command, cwd=self.folder, stdout=self.log, stderr=self.log)
        await self.until_answering(self.port)

    async def until_answering(self, port):
        async with asyncio.timeout(120):
            while True:
                try:
                    return await (await asyncpg.connect(self.url(port))).close()
                except (OSError, asyncpg.PostgresError):
                    assert self.server.poll() is None, "Postgres exited"
                    await asyncio.sleep(0.05)

    async def stop(self, how=signal.SIGINT):
        """SIGINT is Postgres's fast shutdown; after SIGQUIT it has to recover, as from a crash."""
        self.server.send_signal(how)
        await asyncio.to_thread(self.server.wait)

    async def query(self, sql):
        connection = await asyncpg.connect(self.url(self.own_port))
        try:
            return await connection.fetch(sql)
        finally:
            await connection.close()

    def close(self):
        for process in filter(None, [self.pooler, self.server]):
            process.send_signal(signal.SIGQUIT)
            process.wait()
