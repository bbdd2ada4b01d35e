<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

/** Throw this from a tool that did nothing, to show the model the message. */
class ToolException extends AgentLoopsException
{
}
