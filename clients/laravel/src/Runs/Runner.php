<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

use AgentLoops\Agents\Adapter;
use AgentLoops\Agents\Seal;
use AgentLoops\Exceptions\RunFailedException;
use AgentLoops\Exceptions\StillRunningException;
use AgentLoops\LoopResult;
use AgentLoops\Service\Services;
use AgentLoops\Testing\FakeService;

/** @internal Follows a run, answering its calls to PHP tools. */
final class Runner
{
    public function __construct(private readonly ToolRunner $tools, private readonly Announcer $announcer)
    {
    }

    public function start(Submission $submission): LoopResult
    {
        $run = Services::for($submission->agent)->submit($submission, $submission->forRun());

        return $this->proceed($run, $submission->agent);
    }

    /** @param array<string, mixed> $run */
    public function proceed(array $run, ?object $agent): LoopResult
    {
        $dispatched = $run['metadata'][Submission::NOTES]['dispatched'] ?? false;
        if ($dispatched && !Services::owning($run['id']) instanceof FakeService) {
            return new LoopResult($run);
        }

        $agent = $agent === null ? Seal::open($run) : Adapter::for($agent);
        $result = $this->follow($run, $agent);
        $this->announcer->announce($result, fn (): Adapter => $agent);
        if (!$dispatched && $result->ended() && !$result->succeeded()) {
            throw RunFailedException::for($result);
        }

        return $result;
    }

    /** @param array<string, mixed> $run */
    private function follow(array $run, Adapter $agent): LoopResult
    {
        $service = Services::owning($run['id']);
        $deadline = time() + config('agent-loops.wait');

        while (true) {
            $result = new LoopResult($run);
            $answers = $result->waiting() ? $this->tools->answerAll($result->pending, $agent) : [];
            if ($answers !== []) {
                $run = $service->resume($result->id, $answers, wait: true);
            } elseif ($result->ended() || $result->waiting()) {
                return $result;
            } elseif (time() >= $deadline) {
                throw new StillRunningException('Run', $result->id);
            } else {
                $run = $service->run($result->id, wait: true);
            }
        }
    }
}
