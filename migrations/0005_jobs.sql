-- A job is a comparison or a batch. Its runs are ordinary rows of `runs`, with `job_id` set.
create table agent_loops.jobs (
    id uuid primary key,
    project_id integer not null references agent_loops.projects,
    kind text not null,
    status agent_loops.run_status not null default 'queued',
    -- Raised whenever the job changes hands. A write under an older epoch is refused.
    epoch integer not null default 0,
    -- Who coordinates it, or else who accepted it.
    worker_id uuid not null,
    is_cancelled boolean not null default false,
    finished_at timestamptz,
    agent text collate "C",
    loops text[] not null,
    labels uuid[] not null,
    idempotency_key text collate "C",
    request_hash bytea,
    description text not null,
    progress text not null,
    plan text not null,
    -- Without its tasks, which are in `job_tasks`.
    report text,
    error text
);

create index jobs_by_project on agent_loops.jobs (project_id, kind, id);
create index jobs_unfinished on agent_loops.jobs (id) where finished_at is null;
create unique index jobs_idempotency on agent_loops.jobs (project_id, kind, idempotency_key)
    where idempotency_key is not null;

-- A report's tasks and their answers, which together could outgrow one value.
create table agent_loops.job_tasks (
    job_id uuid not null,
    number integer not null,
    result text not null,
    primary key (job_id, number)
);

create table agent_loops.datasets (
    id bigint generated always as identity primary key,
    project_id integer not null references agent_loops.projects,
    name text collate "C" not null,
    task_count integer not null,
    expected_count integer not null,
    updated_at timestamptz not null default now(),
    unique (project_id, name)
);

create table agent_loops.dataset_tasks (
    dataset_id bigint not null references agent_loops.datasets on delete cascade,
    number integer not null,
    task text not null,
    primary key (dataset_id, number)
);
