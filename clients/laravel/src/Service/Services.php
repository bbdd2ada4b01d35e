<?php

declare(strict_types=1);

namespace AgentLoops\Service;

use AgentLoops\Agents\Adapter;
use AgentLoops\Testing\FakeService;

/** @internal Chooses between the real service and the fake. */
final class Services
{
    public static function current(): Service
    {
        return app(app(FakeService::class)->hasTakenOver() ? FakeService::class : HttpService::class);
    }

    public static function for(Adapter $agent): Service
    {
        return $agent->isFaked() ? app(FakeService::class) : self::current();
    }

    public static function owning(string $runId): Service
    {
        return app(FakeService::class)->owns($runId) ? app(FakeService::class) : self::current();
    }
}
