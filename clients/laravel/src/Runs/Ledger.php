<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

use AgentLoops\Exceptions\AgentLoopsException;
use Closure;
use Illuminate\Contracts\Cache\Repository;
use Illuminate\Support\Facades\Cache;

/** @internal Remembers, across the app's processes, what has been done. */
final class Ledger
{
    private const KEEP_SECONDS = 30 * 86400;
    private const LOCK_SECONDS = 300;
    private const WAIT_SECONDS = 60;

    /**
     * Does the work once and gives every caller its result. Work that threw or died is tried again,
     * unless `$ifInterrupted` says what to answer instead.
     */
    public function once(string $entry, Closure $work, mixed $ifInterrupted = null): mixed
    {
        $lock = $this->store()->lock(self::key("lock:$entry"), self::LOCK_SECONDS);

        return $lock->block(self::WAIT_SECONDS, function () use ($entry, $work, $ifInterrupted): mixed {
            $recorded = $this->recorded($entry);
            if ($recorded !== null) {
                return $recorded;
            }
            if ($ifInterrupted !== null && !$this->record($entry, $ifInterrupted)) {
                throw new AgentLoopsException('The cache store keeps nothing. Set AGENT_LOOPS_CACHE_STORE to another.');
            }

            return tap($work() ?? true, fn (mixed $result): bool => $this->record($entry, $result));
        });
    }

    public function recorded(string $entry): mixed
    {
        return $this->store()->get(self::key($entry));
    }

    private function record(string $entry, mixed $value): bool
    {
        return $this->store()->put(self::key($entry), $value, self::KEEP_SECONDS);
    }

    private function store(): Repository
    {
        return Cache::store(config('agent-loops.cache_store'));
    }

    private static function key(string $entry): string
    {
        return 'agent-loops:' . hash('sha256', $entry);
    }
}
