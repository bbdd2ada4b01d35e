<?php

declare(strict_types=1);

namespace AgentLoops\Exceptions;

use Throwable;

/** Part of an agent cannot work through the service. Nothing was submitted. */
final class UnsupportedAgentException extends AgentLoopsException
{
    /** @param list<string> $features */
    public static function features(string $agent, array $features): self
    {
        $names = "'" . implode("', '", $features) . "'";

        return new self(
            "$agent uses $names, which cannot work through agent-loops. To run without: AgentLoops::ignoring($names)",
        );
    }

    public static function unserializable(string $agent, Throwable $cause): self
    {
        return new self(
            "$agent cannot be dispatched, because it cannot be serialized and rebuilt as a queued job is:"
            . " {$cause->getMessage()}. Use run(), or keep only plain values and saved models in its properties.",
            previous: $cause,
        );
    }

    public static function tooLarge(string $agent, int $bytes, int $most): self
    {
        return new self(
            "$agent cannot be dispatched, because it serializes to $bytes bytes and the limit is $most."
            . ' Use run(), or keep ids in its properties and load the rest when it is needed.',
        );
    }
}
