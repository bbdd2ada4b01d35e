-- Nanodollars a calendar month (UTC). Null is no cap.
alter table agent_loops.projects add column monthly_cap bigint;

-- A revoked key keeps its row: while there is any row, no service runs without keys.
create table agent_loops.api_keys (
    id uuid primary key,
    project_id integer not null references agent_loops.projects,
    name text not null,
    -- SHA-256 is enough, since a key is 256 random bits and not a password.
    hash bytea not null unique,
    -- The key's first characters, by which people tell keys apart.
    prefix text not null,
    is_admin boolean not null,
    created_at timestamptz not null default now(),
    revoked_at timestamptz
);
