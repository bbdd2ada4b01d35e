-- Fills a database with finished runs, by copying those that it holds under older ids.
--   psql "$DATABASE_URL" -f benches/history.sql -c 'select pg_temp.add_history(1000000)'
create function pg_temp.add_history(wanted integer) returns void
language plpgsql as $$
begin
    create temporary table copies on commit drop as
    with originals as (
        select array_agg(id) as ids from agent_loops.runs where finished_at is not null and job_id is null
    )
    select ids[1 + n % cardinality(ids)] as original,
        -- A UUIDv7 for each of the `wanted` seconds before now.
        (lpad(to_hex((extract(epoch from now())::bigint - wanted + n - 60) * 1000), 12, '0')
            || '7000' || '8' || left(md5(n::text), 15))::uuid as id
    from originals, generate_series(1, wanted) n;

    insert into agent_loops.runs
        (id, project_id, status, epoch, worker_id, finished_at, loop, agent, labels, spec, outcome)
    select c.id, project_id, status, epoch, worker_id, finished_at, loop, agent, labels, spec, outcome
    from copies c join agent_loops.runs r on r.id = c.original;

    insert into agent_loops.journal (run_id, position, project_id, cost, entries)
    select c.id, position, project_id, cost, entries
    from copies c join agent_loops.journal j on j.run_id = c.original;

    insert into agent_loops.run_labels
    select unnest(labels), c.id from copies c join agent_loops.runs r on r.id = c.original;

    analyze agent_loops.runs, agent_loops.journal, agent_loops.run_labels;
end $$;
