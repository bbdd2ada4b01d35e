<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

use Illuminate\Http\Client\Response;
use Throwable;

/** The service refused a request or could not be reached. `getCode()` is the HTTP status, or 0. */
final class ServiceException extends AgentLoopsException
{
    /** @param string $problem The service's stable error code, or `unreachable`. */
    public function __construct(string $message, public readonly string $problem, int $status, ?Throwable $cause = null)
    {
        parent::__construct($message, $status, $cause);
    }

    public static function from(string $url, Response $response): self
    {
        return new self(
            $response->json('detail') ?? "$url answered {$response->status()}, and not as agent-loops does.",
            (string) $response->json('code', 'unexpected_reply'),
            $response->status(),
        );
    }

    public static function unreachable(string $url, Throwable $cause): self
    {
        $message = "agent-loops is not answering at $url. Start it, or set AGENT_LOOPS_URL.";

        return new self($message, 'unreachable', 0, $cause);
    }
}
