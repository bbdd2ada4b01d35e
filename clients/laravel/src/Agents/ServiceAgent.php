<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Service\Services;

/** @internal An agent stored in the service, or with no name its built-in assistant. */
final class ServiceAgent extends Adapter
{
    public function __construct(private readonly ?string $name)
    {
    }

    public function name(): string
    {
        return $this->name ?? 'The built-in assistant';
    }

    public function loop(): ?string
    {
        return $this->name === null ? null : Services::current()->storedAgent($this->name)['agent']['loop'] ?? null;
    }

    public function definition(array $tools): array|string|null
    {
        return $this->name ?? (array_filter(['model' => config('agent-loops.model')]) ?: null);
    }
}
