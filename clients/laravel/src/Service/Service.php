<?php

declare(strict_types=1);

namespace AgentLoops\Service;

use AgentLoops\Runs\Submission;

/**
 * The service's HTTP API, in its own JSON shapes. `$wait` holds a reply for a while, until there is news.
 *
 * @internal
 */
interface Service
{
    public function submit(Submission $submission, array $request): array;

    public function run(string $id, bool $wait = false): array;

    public function resume(string $id, array $answers, bool $wait = false): array;

    public function cancel(string $id): array;

    public function submitComparison(Submission $submission, array $request): array;

    public function comparison(string $id, bool $wait): array;

    public function waitingRuns(string $comparisonId): array;

    public function storedAgent(string $name): array;

    public function loops(): array;
}
