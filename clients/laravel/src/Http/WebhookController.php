<?php

declare(strict_types=1);

namespace AgentLoops\Http;

use AgentLoops\Agents\Adapter;
use AgentLoops\Agents\Seal;
use AgentLoops\ComparisonReport;
use AgentLoops\LoopResult;
use AgentLoops\Runs\Announcer;
use Illuminate\Http\Request;
use Illuminate\Http\Response;

/** Turns the service's webhooks into events. If a listener throws, the service delivers again. */
final class WebhookController
{
    public function __invoke(Request $request, Announcer $announcer): Response
    {
        ['type' => $type, 'data' => $data] = json_decode($request->getContent(), true, flags: JSON_THROW_ON_ERROR);

        if (str_starts_with($type, 'run.')) {
            $announcer->announce(new LoopResult($data), fn (): Adapter => Seal::open($data));
        } elseif ($type === 'comparison.finished') {
            $announcer->announceComparison(new ComparisonReport($data));
        }

        return new Response(status: 204);
    }
}
