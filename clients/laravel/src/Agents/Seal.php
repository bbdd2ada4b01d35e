<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Runs\Ledger;
use AgentLoops\Runs\Submission;
use Illuminate\Support\Facades\Crypt;
use Throwable;

/**
 * Carries an agent in its run's metadata, encrypted and authenticated with the app's key as an encrypted job is.
 * So a callback reaches the tools of that agent and no others, on any server and however much later.
 *
 * @internal
 */
final class Seal
{
    /** Keeps anything else that the app has encrypted from being unserialized here. */
    private const PURPOSE = 'agent-loops agent:';

    /** Encryption nearly doubles it, and a run's metadata holds 64 KiB. */
    private const MOST_BYTES = 32_000;

    public static function make(Adapter $agent, ?string $idempotencyKey): string
    {
        try {
            $serialized = serialize($agent);
            // Found out now, and not in a callback after the model has been paid.
            unserialize($serialized);
        } catch (Throwable $exception) {
            throw UnsupportedAgentException::unserializable($agent->name(), $exception);
        }
        if (strlen($serialized) > self::MOST_BYTES) {
            throw UnsupportedAgentException::tooLarge($agent->name(), strlen($serialized), self::MOST_BYTES);
        }
        $seal = fn (): string => Crypt::encryptString(self::PURPOSE . $serialized);

        // Encryption differs each time, but a repeated submission must be the same request.
        return $idempotencyKey === null ? $seal() : app(Ledger::class)->once("seal:$idempotencyKey:$serialized", $seal);
    }

    /**
     * The agent of a run or of a tool call; one with no tools if it carries none.
     *
     * @param array<string, mixed> $carrier
     */
    public static function open(array $carrier): Adapter
    {
        $seal = $carrier['metadata'][Submission::NOTES]['agent'] ?? null;
        $plain = is_string($seal) ? Crypt::decryptString($seal) : '';

        return str_starts_with($plain, self::PURPOSE)
            ? unserialize(substr($plain, strlen(self::PURPOSE)))
            : new ServiceAgent(null);
    }
}
