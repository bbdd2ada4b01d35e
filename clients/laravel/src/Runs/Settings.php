<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

/** @internal What the call site chose. */
final class Settings
{
    public ?string $loop = null;
    public ?string $idempotencyKey = null;

    /** @var array<string, mixed> */
    public array $fields = [];

    /** @var list<string> */
    public array $readOnly = [];

    /** @var array<string, mixed> */
    public array $mocks = [];

    /** @var list<string> */
    public array $ignored = [];
}
