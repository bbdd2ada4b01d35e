<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Exceptions\UnsupportedAgentException;

/** @internal Collects an SDK's earlier messages. The service takes text, so tool results are told in words. */
final class History
{
    /** @var list<array{role: string, content: string}> */
    private array $messages = [];

    /** @var array<string, string> Each call as `name(arguments)`, by its id. */
    private array $calls = [];

    public function say(string $role, string $content): void
    {
        if ($content !== '') {
            $this->messages[] = ['role' => $role === 'assistant' ? 'assistant' : 'user', 'content' => $content];
        }
    }

    public function call(string $id, string $name, string $argumentsJson): void
    {
        $this->calls[$id] = "$name($argumentsJson)";
    }

    public function result(string $callId, mixed $result): void
    {
        $call = $this->calls[$callId] ?? $callId;
        $this->say('user', "[Your tool call $call returned]\n" . (is_string($result) ? $result : json_encode($result)));
    }

    public function refuseAttachments(string $agent): never
    {
        throw new UnsupportedAgentException("$agent has attachments in its earlier messages, which must be text.");
    }

    /** @return list<array{role: string, content: string}> */
    public function messages(): array
    {
        return $this->messages;
    }
}
