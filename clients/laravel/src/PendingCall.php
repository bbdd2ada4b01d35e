<?php

declare(strict_types=1);

namespace AgentLoops;

/** A tool call that a run is waiting on. */
final class PendingCall
{
    public readonly string $id;
    public readonly string $name;

    /** @var array<string, mixed> */
    public readonly array $arguments;
    public readonly bool $needsApproval;

    /** A person has approved it, and it waits for the tool's result. */
    public readonly bool $approved;

    /** Why the tool asked for approval. */
    public readonly ?string $reason;

    /** @param array<string, mixed> $call */
    public function __construct(public readonly string $runId, array $call)
    {
        $this->id = $call['id'];
        $this->name = $call['name'];
        $this->arguments = $call['arguments'];
        $this->needsApproval = ($call['kind'] ?? null) === 'approval';
        $this->approved = $call['approved'] ?? false;
        $this->reason = $call['reason'] ?? null;
    }
}
