<?php

declare(strict_types=1);

namespace AgentLoops\Events;

use AgentLoops\LoopResult;

/** A run has its answer. `$result->approved()` says whether it passed review. */
final class RunSucceeded
{
    public function __construct(public readonly LoopResult $result)
    {
    }
}
