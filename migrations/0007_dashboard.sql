-- Sign-ins to the dashboard. Neither a token nor a key can be recovered from a row.
create table agent_loops.sessions (
    token_hash bytea primary key,
    masked_key_hash bytea not null,
    expires_at timestamptz not null
);

create index sessions_expiry on agent_loops.sessions (expires_at);

-- The order in which a report's tasks are worth reading, lowest first. Null for a task that was never run.
alter table agent_loops.job_tasks add column reading_rank smallint;

create index job_tasks_by_rank on agent_loops.job_tasks (job_id, reading_rank, number);
