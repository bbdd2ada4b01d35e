-- Delivering the outbox.

alter table agent_loops.webhook_deliveries
    add status text collate "C" not null default 'pending' check (status in ('pending', 'delivered', 'failed')),
    -- The URL's host and port.
    add origin text collate "C" generated always as (split_part(url, '/', 3)) stored,
    -- Raised by each claim and redelivery. An outcome under an older one is only logged.
    add claim integer not null default 0,
    -- Failed attempts since it was last queued, which decide the next pause.
    add failures integer not null default 0,
    -- The latest attempts, each as JSON.
    add attempts text[] not null default '{}';

create index webhook_deliveries_due on agent_loops.webhook_deliveries (origin, next_attempt_at)
    where next_attempt_at is not null;
create index webhook_deliveries_by_project on agent_loops.webhook_deliveries (project_id, id);
create index webhook_deliveries_by_status on agent_loops.webhook_deliveries (project_id, status, id)
    where status <> 'delivered';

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
