<?php

declare(strict_types=1);

namespace AgentLoops\Events;

use AgentLoops\LoopResult;

/** plan-execute got no usable plan and fell back to react. */
final class PlanningFailed
{
    public function __construct(
        public readonly LoopResult $result,
        public readonly string $task,
        public readonly string $reason,
    ) {
    }
}
