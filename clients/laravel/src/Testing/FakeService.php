<?php

declare(strict_types=1);

namespace AgentLoops\Testing;

use AgentLoops\Exceptions\ServiceException;
use AgentLoops\Runs\Submission;
use AgentLoops\Service\Service;
use Illuminate\Support\Str;
use InvalidArgumentException;
use PHPUnit\Framework\Assert;

/**
 * Stands in for the service in an app's tests. PHP tools and events are real; the models' replies are yours.
 *
 * Each assertion takes the task, the agent's class, or a function of the HTTP request's array.
 */
final class FakeService implements Service
{
    private const ROLES = ['agent', 'planner', 'reviewer', 'judge'];
    private const LOOPS = ['react', 'plan-execute', 'reflect-retry', 'self-refine', 'best-of-n', 'cascade'];

    private bool $hasTakenOver = false;
    private Replies $replies;

    /** @var list<array{kind: string, submission: Submission, request: array<string, mixed>}> */
    private array $submitted = [];

    /** @var array<string, FakeRun> */
    private array $runs = [];

    /** @var array<string, string> Run ids by idempotency key. */
    private array $keys = [];

    /** @var array<string, FakeComparison> */
    private array $comparisons = [];

    public function __construct()
    {
        $this->replies = new Replies([]);
    }

    /** @param array<string, list<mixed>> $replies */
    public function takeOver(array $replies): self
    {
        foreach (array_diff(array_keys($replies), self::ROLES) as $role) {
            throw new InvalidArgumentException("There is no role $role. Use " . implode(', ', self::ROLES) . '.');
        }
        $this->hasTakenOver = true;
        $this->replies = new Replies($replies);

        return $this;
    }

    public function hasTakenOver(): bool
    {
        return $this->hasTakenOver;
    }

    public function owns(string $runId): bool
    {
        return isset($this->runs[$runId]);
    }

    public function assertRan(callable|string|null $check = null): void
    {
        Assert::assertNotEmpty($this->matching(['run', 'dispatch'], $check), 'No such run was submitted.');
    }

    public function assertNotRan(callable|string $check): void
    {
        Assert::assertCount(0, $this->matching(['run', 'dispatch'], $check), 'Such a run was submitted.');
    }

    public function assertDispatched(callable|string|null $check = null): void
    {
        Assert::assertNotEmpty($this->matching(['dispatch'], $check), 'No such run was dispatched.');
    }

    public function assertCompared(callable|string|null $check = null): void
    {
        Assert::assertNotEmpty($this->matching(['comparison'], $check), 'No such comparison was submitted.');
    }

    public function assertNothingRan(): void
    {
        Assert::assertCount(0, $this->submitted, 'A run or a comparison was submitted.');
    }

    public function submit(Submission $submission, array $request): array
    {
        $kind = $submission->dispatched ? 'dispatch' : 'run';
        $this->submitted[] = compact('kind', 'submission', 'request');

        return $this->run($this->keys[$submission->key] ??= $this->start($submission, $request, $this->replies)->id);
    }

    public function run(string $id, bool $wait = false): array
    {
        return $this->find($id)->toArray();
    }

    public function resume(string $id, array $answers, bool $wait = false): array
    {
        return $this->find($id)->answer($answers)->toArray();
    }

    public function cancel(string $id): array
    {
        return $this->find($id)->cancel()->toArray();
    }

    public function submitComparison(Submission $submission, array $request): array
    {
        $this->submitted[] = ['kind' => 'comparison'] + compact('submission', 'request');
        $runs = [];
        foreach ($request['loops'] as $loop) {
            $variant = [...$request, 'loop' => $loop, 'options' => $request['options'][$loop] ?? []];
            $runs[$loop] = $this->start($submission, $variant, clone $this->replies);
        }
        $id = (string) Str::uuid();
        $this->comparisons[$id] = new FakeComparison($id, $request, $runs, clone $this->replies);

        return $this->comparison($id, wait: false);
    }

    public function comparison(string $id, bool $wait): array
    {
        return $this->comparisons[$id]->toArray();
    }

    public function waitingRuns(string $comparisonId): array
    {
        return $this->comparisons[$comparisonId]->runs('waiting');
    }

    public function storedAgent(string $name): array
    {
        return [];
    }

    public function loops(): array
    {
        return array_map(fn (string $name): array => ['name' => $name], self::LOOPS);
    }

    private function start(Submission $submission, array $request, Replies $replies): FakeRun
    {
        $run = new FakeRun($request, $replies, $submission->agent);

        return $this->runs[$run->id] = $run;
    }

    private function find(string $id): FakeRun
    {
        return $this->runs[$id] ?? throw new ServiceException("There is no run $id.", 'not_found', 404);
    }

    /** @param list<string> $kinds */
    private function matching(array $kinds, callable|string|null $check): array
    {
        $submitted = collect($this->submitted)->whereIn('kind', $kinds)->all();

        return array_filter($submitted, fn (array $made): bool => match (true) {
            $check === null => true,
            is_string($check) => in_array($check, [$made['submission']->task, $made['submission']->agent->name()]),
            default => (bool) $check($made['request']),
        });
    }
}
