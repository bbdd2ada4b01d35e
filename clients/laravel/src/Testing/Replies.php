<?php

declare(strict_types=1);

namespace AgentLoops\Testing;

/** @internal Each role's fake replies, used in order. */
final class Replies
{
    /** @var array<string, int> */
    private array $used = [];

    /** @param array<string, list<mixed>> $lists */
    public function __construct(private readonly array $lists)
    {
    }

    /** Null for a role that was given no replies. Running out of those it was given is a failure. */
    public function next(string $role): mixed
    {
        if (empty($this->lists[$role])) {
            return null;
        }
        $position = $this->used[$role] ?? 0;
        $this->used[$role] = $position + 1;
        $reply = $this->lists[$role][$position]
            ?? throw new FakeFailure('fake_exhausted', "The fake has no reply left for the $role.");

        return is_array($reply) && array_keys($reply) === ['error']
            ? throw new FakeFailure($reply['error'], "The fake $role failed with {$reply['error']}.")
            : $reply;
    }
}
