<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

use RuntimeException;

class AgentLoopsException extends RuntimeException
{
}
