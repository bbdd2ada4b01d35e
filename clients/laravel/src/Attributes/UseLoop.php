<?php

declare(strict_types=1);

namespace AgentLoops\Attributes;

use Attribute;

/** The loop for this agent, unless the call site names another. */
#[Attribute(Attribute::TARGET_CLASS)]
final class UseLoop
{
    public function __construct(public readonly string $name)
    {
    }
}
