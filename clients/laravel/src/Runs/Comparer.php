<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

use AgentLoops\Agents\Adapter;
use AgentLoops\ComparisonReport;
use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Exceptions\StillRunningException;
use AgentLoops\LoopResult;
use AgentLoops\Service\Service;
use AgentLoops\Service\Services;
use AgentLoops\Testing\FakeService;
use Illuminate\Support\Arr;

/** @internal Follows a comparison, answering its runs' calls to PHP tools. */
final class Comparer
{
    private const SHORTEST_PAUSE_MS = 5;
    private const LONGEST_PAUSE_MS = 100;
    private const NO_APPROVALS = 'This call needs approval, which a comparison cannot give, so it did not run.';

    public function __construct(private readonly ToolRunner $tools, private readonly Announcer $announcer)
    {
    }

    /**
     * @param list<string>|null $loops
     * @param array<string, string>|bool $judge
     */
    public function compare(Submission $submission, ?array $loops, array|bool $judge): ComparisonReport
    {
        $service = Services::for($submission->agent);
        $comparison = $service->submitComparison($submission, $submission->forComparison($loops, $judge));
        $hasTools = $submission->agent->tools() !== [];
        $deadline = time() + config('agent-loops.wait');
        $pause = self::SHORTEST_PAUSE_MS;

        while (!isset($comparison['report'])) {
            if (isset($comparison['error'])) {
                throw new AgentLoopsException("Comparison {$comparison['id']} failed: {$comparison['error']}");
            }
            if (time() >= $deadline) {
                throw new StillRunningException('Comparison', $comparison['id']);
            }
            if ($hasTools && !$this->answerCalls($service, $comparison['id'], $submission->agent)) {
                usleep($pause * 1000);
                $pause = min($pause * 2, self::LONGEST_PAUSE_MS);
            }
            $comparison = $service->comparison($comparison['id'], wait: !$hasTools);
        }

        return tap(new ComparisonReport($comparison), $this->announcer->announceComparison(...));
    }

    /**
     * @param list<string>|null $loops
     * @param array<string, string>|bool $judge
     */
    public function dispatch(Submission $submission, ?array $loops, array|bool $judge): string
    {
        $service = Services::for($submission->agent);

        return $service instanceof FakeService
            ? $this->compare($submission, $loops, $judge)->id
            : $service->submitComparison($submission, $submission->forComparison($loops, $judge))['id'];
    }

    /**
     * Nobody is asked to approve a comparison's calls, so its runs must not wait for that.
     *
     * @param array<string, string> $answer
     * @return array<string, string>
     */
    public static function withoutApproval(array $answer): array
    {
        return isset($answer['approvalRequired'])
            ? Arr::except($answer, 'approvalRequired') + ['error' => self::NO_APPROVALS]
            : $answer;
    }

    /** Says whether there were any. */
    private function answerCalls(Service $service, string $comparisonId, Adapter $agent): bool
    {
        $answered = false;
        foreach ($service->waitingRuns($comparisonId) as $run) {
            $answers = $this->tools->answerAll((new LoopResult($run))->pending, $agent);
            if ($answers !== []) {
                $service->resume($run['id'], array_map(self::withoutApproval(...), $answers));
                $answered = true;
            }
        }

        return $answered;
    }
}
