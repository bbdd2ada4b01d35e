<?php

declare(strict_types=1);

namespace AgentLoops;

use AgentLoops\Runs\Runner;
use AgentLoops\Service\Services;
use AgentLoops\Testing\FakeService;

/**
 * What the facade stands for: acts on existing runs, and hands everything else to a new PendingRun.
 *
 * @mixin PendingRun
 */
class Manager
{
    public function find(string $runId): LoopResult
    {
        return new LoopResult(Services::owning($runId)->run($runId));
    }

    /** Takes up a run() whose PHP process ended or stopped waiting. Pass the agent if it has tools. */
    public function resume(string $runId, ?object $agent = null): LoopResult
    {
        return app(Runner::class)->proceed(Services::owning($runId)->run($runId), $agent);
    }

    /** @param array<string, mixed>|null $arguments Replaces the model's arguments. */
    public function approve(string $runId, string $callId, ?array $arguments = null, ?object $agent = null): LoopResult
    {
        return $this->decide($runId, ['id' => $callId, 'approve' => true, 'arguments' => $arguments], $agent);
    }

    public function reject(string $runId, string $callId, ?string $reason = null, ?object $agent = null): LoopResult
    {
        return $this->decide($runId, ['id' => $callId, 'approve' => false, 'reason' => $reason], $agent);
    }

    public function cancel(string $runId): LoopResult
    {
        return new LoopResult(Services::owning($runId)->cancel($runId));
    }

    /** @param array<mixed> $replies Lists keyed by agent, planner, reviewer and judge; or just the agent's list. */
    public function fake(array $replies = []): FakeService
    {
        return app(FakeService::class)->takeOver(array_is_list($replies) ? ['agent' => $replies] : $replies);
    }

    /** @param array<mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        return app(str_starts_with($method, 'assert') ? FakeService::class : PendingRun::class)->$method(...$arguments);
    }

    /** @param array<string, mixed> $answer */
    private function decide(string $runId, array $answer, ?object $agent): LoopResult
    {
        return app(Runner::class)->proceed(Services::owning($runId)->resume($runId, [$answer]), $agent);
    }
}
