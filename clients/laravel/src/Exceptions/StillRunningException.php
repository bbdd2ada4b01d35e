<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

/** PHP stopped waiting. The work goes on in the service, under `$id`. */
final class StillRunningException extends AgentLoopsException
{
    public function __construct(string $kind, public readonly string $id)
    {
        parent::__construct("$kind $id is still going. Raise agent-loops.wait, or dispatch it.");
    }
}
