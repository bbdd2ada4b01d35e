<?php

declare(strict_types=1);

namespace AgentLoops\Attributes;

use Attribute;

/** Every call to this tool waits for a person's approval. */
#[Attribute(Attribute::TARGET_CLASS | Attribute::TARGET_METHOD)]
final class RequiresApproval
{
}
