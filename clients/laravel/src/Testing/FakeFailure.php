<?php

declare(strict_types=1);

namespace AgentLoops\Testing;

use Exception;

/** @internal Ends a fake run as failed. */
final class FakeFailure extends Exception
{
    public function __construct(public readonly string $errorCode, string $message)
    {
        parent::__construct($message);
    }
}
