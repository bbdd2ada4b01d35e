<?php

declare(strict_types=1);

namespace AgentLoops;

use Illuminate\Contracts\Support\Arrayable;
use JsonSerializable;

/** How each loop did on one task. The arrays are keyed by loop name. */
final class ComparisonReport implements Arrayable, JsonSerializable
{
    public readonly string $id;
    public readonly string $task;

    /** @var array<string, LoopResult> */
    public readonly array $results;

    /** @var array<string, string> */
    public readonly array $failures;
    public readonly ?string $judgeFailure;

    /** @var array<string, array{score: int|float, reason: string}> */
    public readonly array $scores;

    /** @var array<string, mixed> */
    private readonly array $report;

    /** @param array{id: string, report: ?array<string, mixed>, error?: ?string} $comparison */
    public function __construct(array $comparison)
    {
        $this->id = $comparison['id'];
        $this->report = $report = $comparison['report'] ?? ['failures' => ['comparison' => $comparison['error']]];
        $this->task = $report['task'] ?? '';
        $this->results = array_map(
            fn (array $run): LoopResult => new LoopResult($run + ['task' => $this->task]),
            $report['results'] ?? [],
        );
        $this->failures = $report['failures'] ?? [];
        $this->judgeFailure = $report['judgeFailure'] ?? null;
        $this->scores = $report['scores'] ?? [];
    }

    /** A loop's name: by dollars when every loop has a price, else by tokens. */
    public function cheapest(): ?string
    {
        return $this->report['summary']['cheapest'] ?? null;
    }

    public function fastest(): ?string
    {
        return $this->report['summary']['fastest'] ?? null;
    }

    /** Null when nothing scored the answers. */
    public function best(): ?string
    {
        return $this->report['summary']['best'] ?? null;
    }

    /** Whether a loop or the judge failed, or the comparison was cut short. */
    public function hasFailures(): bool
    {
        return $this->failures !== [] || $this->judgeFailure !== null || isset($this->report['stopped']);
    }

    public function toArray(): array
    {
        return $this->report;
    }

    public function jsonSerialize(): array
    {
        // An empty map must stay {} for scripts that index it.
        return [
            ...$this->report,
            'results' => (object) ($this->report['results'] ?? []),
            'failures' => (object) $this->failures,
            'scores' => (object) $this->scores,
        ];
    }
}
