<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Tool;
use Illuminate\Contracts\Container\BindingResolutionException;

/** @internal One view of every kind of agent. Each method reads the agent only when it is called. */
abstract class Adapter
{
    public static function for(object|string|null $agent): self
    {
        // The backslash keeps a stored agent named "mail" apart from the Mail facade.
        if (is_string($agent) && str_contains($agent, '\\')) {
            $agent = match (true) {
                is_subclass_of($agent, \LarAgent\Agent::class) => $agent::make(),
                class_exists($agent) => self::make($agent),
                default => throw new UnsupportedAgentException("There is no class $agent."),
            };
        }

        return match (true) {
            $agent instanceof self => $agent,
            !is_object($agent) => new ServiceAgent($agent),
            $agent instanceof \Laravel\Ai\Contracts\Agent => new SdkAgent($agent),
            $agent instanceof \LarAgent\Agent => new LarAgent($agent),
            method_exists($agent, 'instructions') => new PlainAgent($agent),
            default => throw new UnsupportedAgentException(get_debug_type($agent) . ' has no instructions() method.'),
        };
    }

    abstract public function name(): string;

    abstract public function loop(): ?string;

    /**
     * The request's `agent`.
     *
     * @param list<array<string, mixed>> $tools
     * @return array<string, mixed>|string|null
     */
    abstract public function definition(array $tools): array|string|null;

    /** @return array<string, Tool> */
    public function tools(): array
    {
        return [];
    }

    /** @return list<string> The names of the agent's features that cannot work remotely. */
    public function unsupported(): array
    {
        return [];
    }

    public function task(string $task): string
    {
        return $task;
    }

    /** @return list<array<string, mixed>> */
    public function messages(): array
    {
        return [];
    }

    /** @return array<string, mixed> */
    public function options(): array
    {
        return [];
    }

    /** @return array<string, int|float> */
    public function limits(): array
    {
        return [];
    }

    /** Adds a finished turn to the agent's own history. */
    public function remember(string $task, string $output): void
    {
    }

    /** Whether a dispatched run will call back for this agent. */
    public function isNeededLater(): bool
    {
        return $this->tools() !== [];
    }

    /** Whether a test has faked this agent through its own SDK. */
    public function isFaked(): bool
    {
        return false;
    }

    /** The next reply of that fake. */
    public function fakeReply(string $task): ?string
    {
        return null;
    }

    private static function make(string $class): object
    {
        try {
            return app($class);
        } catch (BindingResolutionException $exception) {
            throw new UnsupportedAgentException(
                "$class cannot be made from its name. Pass an instance, or bind it in the container."
                . " {$exception->getMessage()}",
                previous: $exception,
            );
        }
    }
}
