<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Support;

use AgentLoops\Attributes\UseLoop;

#[UseLoop('reflect-retry')]
class Writer
{
    public function instructions()
    {
        return 'You write tweets.';
    }
}
