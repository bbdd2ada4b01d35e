<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

/** plan-execute got no usable plan, and `onPlanningFailure` is `throw`. */
final class PlanningFailedException extends RunFailedException
{
}
