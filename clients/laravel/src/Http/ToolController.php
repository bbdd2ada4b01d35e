<?php

declare(strict_types=1);

namespace AgentLoops\Http;

use AgentLoops\Agents\Seal;
use AgentLoops\PendingCall;
use AgentLoops\Runs\Comparer;
use AgentLoops\Runs\Submission;
use AgentLoops\Runs\ToolRunner;
use Illuminate\Http\JsonResponse;
use Illuminate\Http\Request;

/** Executes one tool call of a dispatched run. */
final class ToolController
{
    public function __invoke(Request $request, ToolRunner $runner): JsonResponse
    {
        // The raw body, since Laravel's global middleware trims strings and turns "" into null.
        $call = json_decode($request->getContent(), true, flags: JSON_THROW_ON_ERROR);

        $tool = Seal::open($call)->tools()[$call['name']] ?? null;
        if ($tool === null) {
            return new JsonResponse(['error' => "This run's agent has no tool named {$call['name']}."], 404);
        }

        $answer = $runner->answer($tool, new PendingCall($call['runId'], ['id' => $call['callId']] + $call));
        $isCompared = $call['metadata'][Submission::NOTES]['compared'] ?? false;

        return new JsonResponse($isCompared ? Comparer::withoutApproval($answer) : $answer);
    }
}
