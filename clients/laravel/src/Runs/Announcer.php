<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

use AgentLoops\Agents\Adapter;
use AgentLoops\ComparisonReport;
use AgentLoops\Events\ApprovalRequested;
use AgentLoops\Events\ComparisonFinished;
use AgentLoops\Events\PlanningFailed;
use AgentLoops\Events\RunFailed;
use AgentLoops\Events\RunSucceeded;
use AgentLoops\LoopResult;
use Closure;
use Illuminate\Support\Facades\Log;

/** @internal Fires the events that a run's state calls for, each once however often that state is seen. */
final class Announcer
{
    public function __construct(private readonly Ledger $ledger)
    {
    }

    /** @param Closure(): Adapter $agent Rebuilding an agent may query the database, so it waits until needed. */
    public function announce(LoopResult $result, Closure $agent): void
    {
        $fallback = collect($result->steps)->firstWhere('type', 'fallback');
        if ($fallback !== null) {
            $this->ledger->once("planning:$result->id", function () use ($result, $fallback): void {
                Log::warning("Planning failed in run $result->id, so react answers: {$fallback['content']}");
                event(new PlanningFailed($result, $result->task, $fallback['content']));
            });
        }

        if ($result->succeeded()) {
            try {
                $this->ledger->once(
                    "remembered:$result->id",
                    fn () => $agent()->remember($result->task, (string) $result->output),
                );
            } finally {
                // The answer is due even if the agent is gone, as when a tool deleted a model that it holds.
                $this->fire("succeeded:$result->id", new RunSucceeded($result));
            }
        } elseif ($result->ended()) {
            // A run that is retried can fail again.
            $this->fire("failed:$result->id:$result->durationMs", new RunFailed($result));
        }

        foreach ($result->approvals() as $call) {
            $this->fire("approval:$result->id:$call->id", new ApprovalRequested($result, $call));
        }
    }

    public function announceComparison(ComparisonReport $report): void
    {
        $this->fire("comparison:$report->id", new ComparisonFinished($report));
    }

    private function fire(string $entry, object $event): void
    {
        $this->ledger->once($entry, function () use ($event): void {
            event($event);
        });
    }
}
