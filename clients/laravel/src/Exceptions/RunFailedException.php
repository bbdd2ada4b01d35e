<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

use AgentLoops\LoopResult;

/** A run failed or was cancelled. The result keeps its steps and usage. */
class RunFailedException extends AgentLoopsException
{
    final public function __construct(public readonly LoopResult $result)
    {
        parent::__construct($result->error['message'] ?? "Run $result->id was $result->status.");
    }

    public static function for(LoopResult $result): self
    {
        return ($result->error['code'] ?? null) === 'planning_failed'
            ? new PlanningFailedException($result)
            : new self($result);
    }
}
