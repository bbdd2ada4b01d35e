<?php

declare(strict_types=1);

namespace AgentLoops;

use AgentLoops\Attributes\NoSideEffects;
use AgentLoops\Attributes\RequiresApproval;
use Closure;
use ReflectionClass;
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

    /** @internal Applies the package's attributes, from the class or method that an SDK's tool is written as. */
    public function withAttributesOf(ReflectionClass|ReflectionMethod $source): self
    {
        return new self(
            $this->name,
            $this->description,
            $this->handler,
            $this->parameters,
            $this->readOnly || $source->getAttributes(NoSideEffects::class) !== [],
            $source->getAttributes(RequiresApproval::class) !== [] ?: $this->requiresApproval,
        );
    }
}
