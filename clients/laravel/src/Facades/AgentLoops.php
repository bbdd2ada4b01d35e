<?php

declare(strict_types=1);

namespace AgentLoops\Facades;

use AgentLoops\ComparisonReport;
use AgentLoops\LoopResult;
use AgentLoops\Manager;
use AgentLoops\PendingRun;
use AgentLoops\Testing\FakeService;
use Illuminate\Support\Facades\Facade;

/**
 * @method static LoopResult run(object|string|null $agent, string $task)
 * @method static LoopResult dispatch(object|string|null $agent, string $task)
 * @method static LoopResult refine(string $idea, array|string $rules, object|string|null $agent = null)
 * @method static ComparisonReport compare($agent, string $task, ?array $loops = null, array|bool $judge = false)
 * @method static string dispatchComparison($agent, string $task, ?array $loops = null, array|bool $judge = false)
 * @method static PendingRun using(string $loop)
 * @method static PendingRun model(string $model)
 * @method static PendingRun options(array $options)
 * @method static PendingRun checks(array $checks)
 * @method static PendingRun limits(array $limits)
 * @method static PendingRun metadata(array $metadata)
 * @method static PendingRun with(array $fields)
 * @method static PendingRun idempotencyKey(string $key)
 * @method static PendingRun readOnly(string ...$tools)
 * @method static PendingRun mockTools(array $outputs)
 * @method static PendingRun allowSideEffects()
 * @method static PendingRun ignoring(string ...$features)
 * @method static LoopResult find(string $runId)
 * @method static LoopResult resume(string $runId, ?object $agent = null)
 * @method static LoopResult approve(string $runId, string $callId, ?array $arguments = null, ?object $agent = null)
 * @method static LoopResult reject(string $runId, string $callId, ?string $reason = null, ?object $agent = null)
 * @method static LoopResult cancel(string $runId)
 * @method static FakeService fake(array $replies = [])
 * @method static void assertRan(callable|string|null $check = null)
 * @method static void assertNotRan(callable|string $check)
 * @method static void assertDispatched(callable|string|null $check = null)
 * @method static void assertCompared(callable|string|null $check = null)
 * @method static void assertNothingRan()
 *
 * @see Manager
 */
final class AgentLoops extends Facade
{
    protected static function getFacadeAccessor(): string
    {
        return Manager::class;
    }
}
