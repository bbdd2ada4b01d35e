-- Scripted loops. A run holds its own copy of the version that it was submitted with.
create table agent_loops.scripts (
    project_id integer not null references agent_loops.projects,
    name text collate "C" not null,
    version integer not null,
    created_at timestamptz not null default now(),
    script text not null,
    primary key (project_id, name, version)
);
