<?php

declare(strict_types=1);

namespace AgentLoops\Events;

use AgentLoops\LoopResult;

/** A run failed or was cancelled. */
final class RunFailed
{
    public function __construct(public readonly LoopResult $result)
    {
    }
}
