<?php

declare(strict_types=1);

namespace AgentLoops\Testing;

/** @internal A comparison of fake runs. They all cost and take nothing, so the first is cheapest and fastest. */
final class FakeComparison
{
    /**
     * @param array<string, mixed> $request
     * @param array<string, FakeRun> $runs By loop name.
     */
    public function __construct(
        private readonly string $id,
        private readonly array $request,
        private readonly array $runs,
        private readonly Replies $replies,
    ) {
    }

    /** @return array<string, array<string, mixed>> */
    public function runs(string $status): array
    {
        return collect($this->runs)->map->toArray()->where('status', $status)->all();
    }

    /** @return array<string, mixed> */
    public function toArray(): array
    {
        return $this->runs('waiting') === []
            ? ['id' => $this->id, 'status' => 'succeeded', 'report' => $this->report()]
            : ['id' => $this->id, 'status' => 'running'];
    }

    /** @return array<string, mixed> */
    private function report(): array
    {
        $results = $this->runs('succeeded');
        $scores = [];
        try {
            foreach ($this->request['judge'] ? array_keys($results) : [] as $loop) {
                $scores[$loop] = $this->replies->next('judge') ?? ['score' => 10, 'reason' => 'A fake score.'];
            }
        } catch (FakeFailure $failure) {
            $judgeFailure = $failure->getMessage();
        }

        return [
            'task' => $this->request['task'],
            'results' => $results,
            'failures' => array_map(fn (array $run): string => $run['error']['message'], $this->runs('failed')),
            'judgeFailure' => $judgeFailure ?? null,
            'scores' => $scores,
            'summary' => [
                'cheapest' => array_key_first($results),
                'fastest' => array_key_first($results),
                'best' => collect($scores)->sortByDesc('score')->keys()->first(),
            ],
        ];
    }
}
