<?php

declare(strict_types=1);

namespace AgentLoops;

use AgentLoops\Attributes\NoSideEffects;
use AgentLoops\Attributes\RequiresApproval;
use Closure;
use ReflectionClass;
use ReflectionFunction;
use ReflectionMethod;

/** A PHP tool. An agent that uses no SDK returns these from `tools()`. */
final class Tool
{
    /**
     * @param Closure(array<string, mixed> $arguments, string $callId): mixed $handler
     * @param array<string, mixed> $parameters A JSON Schema.
     * @param bool|Closure(array<string, mixed>, string): (bool|string|null) $requiresApproval A string is the reason.
     */
    public function __construct(
        public readonly string $name,
        public readonly string $description,
        private readonly Closure $handler,
        public readonly array $parameters = ['type' => 'object'],
        public readonly bool $readOnly = false,
        private readonly bool|Closure $requiresApproval = false,
    ) {
    }

    /** @param array<string, mixed> $arguments */
    public function call(array $arguments, string $callId): mixed
    {
        return ($this->handler)($arguments, $callId);
    }

    public function mayNeedApproval(): bool
    {
        return $this->requiresApproval !== false;
    }

    /**
     * Null when this call may run at once.
     *
     * @param array<string, mixed> $arguments
     */
    public function approvalReason(array $arguments, string $callId): ?string
    {
        $rule = $this->requiresApproval;
        $verdict = $rule instanceof Closure ? $rule($arguments, $callId) : $rule;

        return match ($verdict) {
            null, false => null,
            true, '' => "$this->name needs approval.",
            default => (string) $verdict,
        };
    }

    /** @internal Applies the package's attributes, from the handler and from what an SDK's tool is written as. */
    public function withAttributes(?object $source = null, ?callable $callback = null): self
    {
        $own = [new ReflectionFunction(($callback ?? $this->handler)(...))];
        $inherited = [];
        if ($source !== null) {
            $own = [...$own, ...self::placesOn($source::class)];
            $inherited = array_merge(...array_map(self::placesOn(...), array_values(class_parents($source))));
        }
        $has = fn (string $attribute, array $places): bool => collect($places)
            ->contains(fn (object $place): bool => $place->getAttributes($attribute) !== []);

        // A subclass may add side effects, so it inherits the caution and not the exemption.
        return new self(
            $this->name,
            $this->description,
            $this->handler,
            $this->parameters,
            $this->readOnly || $has(NoSideEffects::class, $own),
            $has(RequiresApproval::class, [...$own, ...$inherited]) ?: $this->requiresApproval,
        );
    }

    /** @return list<ReflectionClass|ReflectionMethod> The class, and the methods by which the SDKs run a tool. */
    private static function placesOn(string $class): array
    {
        $methods = array_filter(['handle', 'execute'], fn (string $name): bool => method_exists($class, $name));

        return [
            new ReflectionClass($class),
            ...array_map(fn (string $name): ReflectionMethod => new ReflectionMethod($class, $name), $methods),
        ];
    }
}
