<?php

declare(strict_types=1);

namespace AgentLoops\Events;

use AgentLoops\LoopResult;
use AgentLoops\PendingCall;

/** A tool call waits for `AgentLoops::approve()` or `reject()`. */
final class ApprovalRequested
{
    public function __construct(public readonly LoopResult $result, public readonly PendingCall $call)
    {
    }
}
