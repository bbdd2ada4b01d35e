<?php

declare(strict_types=1);

namespace AgentLoops\Attributes;

use Attribute;

/** This tool only reads, so a loop may call it again and a comparison may call it for real. */
#[Attribute(Attribute::TARGET_CLASS | Attribute::TARGET_METHOD)]
final class NoSideEffects
{
}
