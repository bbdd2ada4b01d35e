<?php

declare(strict_types=1);

namespace AgentLoops;

use AgentLoops\Runs\Submission;
use Illuminate\Contracts\Support\Arrayable;
use JsonSerializable;

/** A run, as it stood when it was read. */
final class LoopResult implements Arrayable, JsonSerializable
{
    public readonly string $id;

    /** queued, running, waiting, succeeded, failed or cancelled. */
    public readonly string $status;
    public readonly string $loop;
    public readonly string $task;

    /** Null until the run has succeeded. */
    public readonly ?string $output;

    /** The parsed answer of an agent with structured output. */
    public readonly mixed $data;

    /** @var list<array{type: string, content: string}> */
    public readonly array $steps;
    public readonly int $inputTokens;
    public readonly int $outputTokens;
    public readonly float $durationMs;

    /** In dollars; null when a model has no price. */
    public readonly ?float $cost;

    /** @var list<PendingCall> */
    public readonly array $pending;

    /** @var array{code: string, message: string}|null */
    public readonly ?array $error;

    /** @var array<string, mixed> */
    public readonly array $metadata;
    public readonly ?string $stopReason;

    /** The score, iterations and history are self-refine's. */
    public readonly int|float|null $score;
    public readonly ?int $iterations;

    /** @var list<array{iteration: int, output: string, score: int|float, feedback: list<string>}> */
    public readonly array $history;

    /** @var array<string, mixed> */
    private readonly array $run;

    /** @param array<string, mixed> $run The service's JSON for a run, or for one result of a comparison. */
    public function __construct(array $run)
    {
        unset($run['metadata'][Submission::NOTES]);
        $this->run = $run;
        $this->id = $run['id'] ?? $run['runId'] ?? '';
        $this->status = $run['status'] ?? 'succeeded';
        $this->loop = $run['loop'];
        $this->task = $run['task'] ?? '';
        $this->output = $run['output'] ?? null;
        $this->data = $run['data'] ?? null;
        $this->steps = $run['steps'] ?? [];
        $this->inputTokens = $run['inputTokens'] ?? 0;
        $this->outputTokens = $run['outputTokens'] ?? 0;
        $this->durationMs = $run['durationMs'] ?? 0;
        $this->cost = $run['cost'] ?? null;
        $this->error = $run['error'] ?? null;
        $this->metadata = $run['metadata'] ?? [];
        $this->stopReason = $run['stopReason'] ?? null;
        $this->score = $run['score'] ?? null;
        $this->iterations = $run['iterations'] ?? null;
        $this->history = $run['history'] ?? [];
        $this->pending = array_map(
            fn (array $call): PendingCall => new PendingCall($this->id, $call),
            $run['pending'] ?? [],
        );
    }

    /** Whether there is an answer and it passed every review and check. */
    public function approved(): bool
    {
        return $this->succeeded() && ($this->run['approved'] ?? false);
    }

    /** Whether planning failed, so that react answered. */
    public function fellBack(): bool
    {
        return $this->run['fellBack'] ?? false;
    }

    public function succeeded(): bool
    {
        return $this->status === 'succeeded';
    }

    public function waiting(): bool
    {
        return $this->status === 'waiting';
    }

    public function ended(): bool
    {
        return in_array($this->status, ['succeeded', 'failed', 'cancelled'], true);
    }

    /** @return list<PendingCall> The calls that wait for approve() or reject(). */
    public function approvals(): array
    {
        return array_values(array_filter($this->pending, fn (PendingCall $call): bool => $call->needsApproval));
    }

    public function toArray(): array
    {
        return $this->run;
    }

    public function jsonSerialize(): array
    {
        return $this->run;
    }
}
