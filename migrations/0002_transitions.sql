-- The transitions of runs and webhooks that take several statements. As functions they need one round trip,
-- and a frozen client cannot stop halfway with a lock held.
--
-- A plan made while a table is nearly empty would scan it, and stay cached as the table grows.
-- So the hot functions pin index lookups, and switch off the JIT that the pins would set off.

-- Returns the ids that were not stored, because their idempotency key or job slot is taken.
create function agent_loops.insert_runs(
    worker uuid, ids uuid[], projects integer[], claimed boolean[], loops text[], agents text[],
    keys text[], hashes bytea[], jobs uuid[], slots integer[], label_lists text[], specs text[],
    files text[]
) returns uuid[]
language plpgsql
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off
set plan_cache_mode = force_generic_plan
as $$
declare
    stored bigint;
begin
    insert into agent_loops.runs (
        id, project_id, status, epoch, worker_id, loop, agent, idempotency_key, request_hash,
        job_id, job_slot, labels, spec, attachments)
    select n.id, n.project, (case when n.claimed then 'running' else 'queued' end)::agent_loops.run_status,
        n.claimed::integer, worker, n.loop, n.agent, n.key, n.hash, n.job, n.slot, n.labels::uuid[], n.spec, n.file
    from unnest(ids, projects, claimed, loops, agents, keys, hashes, jobs, slots, label_lists, specs, files)
        n (id, project, claimed, loop, agent, key, hash, job, slot, labels, spec, file)
    on conflict do nothing;
    get diagnostics stored = row_count;

    if array_remove(label_lists, null) <> '{}' then
        insert into agent_loops.run_labels
        select unnest(labels), id from agent_loops.runs where id = any(ids)
        on conflict do nothing;
    end if;
    if stored = cardinality(ids) then
        return null;
    end if;
    -- A run that exists under its own id was stored by an earlier try whose reply got lost.
    return array(select n from unnest(ids) n where not exists (select from agent_loops.runs where id = n));
end $$;

-- Appends to journals and brings runs to rest. `ids` must be sorted, so that two batches take
-- their locks in one order. Repeating a batch changes nothing.
create function agent_loops.advance_runs(
    ids uuid[], epochs integer[], positions integer[], entry_lists text[], costs bigint[],
    statuses text[], outcomes text[], signals_seen integer[], times timestamptz[],
    hook_ids uuid[], hook_runs uuid[], hook_urls text[], hook_kinds text[], hook_bodies text[],
    out disowned uuid[], out requeued uuid[]
)
language plpgsql
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off
set plan_cache_mode = force_generic_plan
as $$
declare
    recovered uuid[];
begin
    -- Comparing epochs without the lock would let a stale worker's insert commit after the new
    -- owner has read the journal.
    with writes as materialized (
        select w.*, r.project_id, r.crashes, w.status = 'waiting' and r.signals <> w.signals as answered
        from unnest(ids, epochs, positions, entry_lists, costs, statuses, signals_seen)
            w (id, epoch, position, entries, cost, status, signals)
        left join lateral (
            select project_id, crashes, signals from agent_loops.runs
            where id = w.id and epoch = w.epoch for no key update
        ) r on true
    ), appended as (
        insert into agent_loops.journal (run_id, position, project_id, cost, entries)
        select id, position, project_id, cost, entries from writes
        where project_id is not null and entries is not null
        on conflict do nothing
        returning project_id, cost
    ), billed as (
        insert into agent_loops.spend as s
        select project_id, date_trunc('month', now() at time zone 'utc'), pg_backend_pid() % 64, sum(cost)
        from appended where cost > 0 group by project_id order by project_id
        on conflict (project_id, month, shard) do update set cost = s.cost + excluded.cost
    )
    select coalesce(array_agg(id) filter (where project_id is null), '{}'),
        coalesce(array_agg(id) filter (where answered), '{}'),
        array_agg(id) filter (where crashes > 0 and entries is not null)
    into disowned, requeued, recovered
    from writes;

    if array_remove(statuses, null) <> '{}' then
        update agent_loops.runs r
        set status = (case when r.id = any(requeued) then 'queued' else w.status end)::agent_loops.run_status,
            wake_at = case when w.status = 'waiting' and r.id <> all(requeued) then w.time end,
            finished_at = case when w.status <> 'waiting' then w.time end,
            outcome = w.outcome
        from unnest(ids, epochs, statuses, outcomes, times) w (id, epoch, status, outcome, time)
        where r.id = w.id and r.epoch = w.epoch and w.status is not null;
    end if;
    if recovered is not null then
        update agent_loops.runs set crashes = 0 where id = any(recovered);
    end if;
    if hook_ids <> '{}' then
        insert into agent_loops.webhook_deliveries (id, project_id, subject_id, url, kind, body)
        select h.id, r.project_id, r.id, h.url, h.kind, h.body
        from unnest(hook_ids, hook_runs, hook_urls, hook_kinds, hook_bodies) h (id, run, url, kind, body)
        join agent_loops.runs r on r.id = h.run
        where h.run <> all(disowned) and not (h.kind = 'run.waiting' and h.run = any(requeued))
        on conflict do nothing;
    end if;
end $$;

-- Takes the oldest queued runs, either those of jobs or the single ones.
create function agent_loops.claim_runs(worker uuid, of_jobs boolean, own_only boolean, most integer)
returns setof agent_loops.runs
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan
as $$
begin
    return query
    update agent_loops.runs
    set status = 'running', epoch = epoch + 1, worker_id = worker, wake_at = null
    where id = any(array(
        select id from agent_loops.runs
        where status = 'queued' and (job_id is not null) = of_jobs
            and (wake_at is null or wake_at <= now()) and (not own_only or worker_id = worker)
        order by id limit most
        for no key update skip locked))
    returning *;
end $$;

-- Stores all of a caller's answers or none, and wakes the run.
create function agent_loops.answer_run(run uuid, call_ids text[], bodies text[]) returns text
language plpgsql
as $$
declare
    locked record;
begin
    select project_id, finished_at is not null or (status = 'waiting' and wake_at <= now()) as is_over
    into locked from agent_loops.runs where id = run for no key update;
    if not found then
        return 'too_late';
    end if;
    if exists (
        select from unnest(call_ids, bodies) given (call_id, answer)
        join agent_loops.answers a on a.run_id = run and a.call_id = given.call_id
        where a.answer <> given.answer
    ) then
        return 'contradicted';
    end if;
    if (select count(*) from agent_loops.answers where run_id = run and call_id = any(call_ids))
        = cardinality(call_ids) then
        return 'stored';
    end if;
    if locked.is_over then
        return 'too_late';
    end if;

    insert into agent_loops.answers
    select run, locked.project_id, given.* from unnest(call_ids, bodies) given
    on conflict do nothing;
    update agent_loops.runs
    set signals = signals + 1,
        status = case when status = 'waiting' then 'queued' else status end,
        wake_at = case when status <> 'waiting' then wake_at end
    where id = run;
    return 'stored';
end $$;

-- Removes runs and all their text. Returns how many there were.
create function agent_loops.erase_runs(ids uuid[]) returns bigint
language plpgsql
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off
as $$
declare
    erased bigint;
begin
    -- Once these locks are held no worker can add a row that the deletes below would miss.
    perform from agent_loops.runs where id = any(ids) order by id for update;
    delete from agent_loops.run_labels
    where (label, run_id) in (select unnest(labels), id from agent_loops.runs where id = any(ids));
    delete from agent_loops.journal where run_id = any(ids);
    delete from agent_loops.answers where run_id = any(ids);
    delete from agent_loops.webhook_deliveries where subject_id = any(ids);
    delete from agent_loops.runs where id = any(ids);
    get diagnostics erased = row_count;
    return erased;
end $$;

-- Takes a few due deliveries from every origin. It steps from one origin to the next in the index,
-- so a dead one's backlog is never read on the way to another's.
create function agent_loops.claim_deliveries(
    busy_origins text[], busy_endpoints text[], per_origin integer, most integer, lease_seconds float8
) returns setof agent_loops.webhook_deliveries
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan
as $$
begin
    return query
    with recursive origins (name) as (
        select min(origin) from agent_loops.webhook_deliveries where next_attempt_at is not null
        union all
        select (select min(origin) from agent_loops.webhook_deliveries
                where next_attempt_at is not null and origin > name)
        from origins where name is not null
    ), due as (
        select chosen.id from origins, lateral (
            -- Looks only so far past a busy endpoint's backlog for its neighbours on the same origin.
            select id from (
                select id, url from agent_loops.webhook_deliveries
                where origin = name and next_attempt_at <= now() order by next_attempt_at limit 5000
            ) oldest
            where split_part(url, '?', 1) <> all(busy_endpoints) limit per_origin
        ) chosen
        where name <> all(busy_origins)
    )
    update agent_loops.webhook_deliveries
    set claim = claim + 1, next_attempt_at = now() + make_interval(secs => lease_seconds)
    where id = any(array(
        select locked.id from due, lateral (
            select id from agent_loops.webhook_deliveries
            -- As a filter, so that this stays a look-up by id. Another replica may have taken it meanwhile.
            where id = due.id and (next_attempt_at <= now()) is true for no key update skip locked
        ) locked limit most))
    returning *;
end $$;

-- Logs attempts, and settles the deliveries that nobody has claimed or queued again since.
create function agent_loops.record_deliveries(
    ids uuid[], claims integer[], statuses text[], logs text[], pauses float8[]
) returns void
language plpgsql
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off
set plan_cache_mode = force_generic_plan
as $$
begin
    update agent_loops.webhook_deliveries d
    set attempts = d.attempts[cardinality(d.attempts) - 18:] || o.log,
        status = case when d.claim = o.claim then o.status else d.status end,
        failures = d.failures + (d.claim = o.claim and o.status <> 'delivered')::integer,
        next_attempt_at =
            case when d.claim = o.claim then now() + make_interval(secs => o.pause) else d.next_attempt_at end
    from unnest(ids, claims, statuses, logs, pauses) o (id, claim, status, log, pause)
    where d.id = o.id;
end $$;
